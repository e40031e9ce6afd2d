//! The Rust API on the simulated driver.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{NOW, counting, vectors};
use crate::*;

/// One test at a time has it, because its memory protection and its counts are process-wide.
pub(crate) struct Simulator {
    library: &'static libloading::Library,
    _turn: MutexGuard<'static, ()>,
}

impl Simulator {
    pub(crate) fn load() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = crate::fork::lock(&TURN);
        // SAFETY: the simulator's initialisers have no preconditions. Once it is loaded, its SONAME finds it.
        let library = Box::leak(Box::new(unsafe { libloading::Library::new(env!("AETHER_SIMULATOR")) }.unwrap()));
        assert!(cuda::properties(0).unwrap().name.starts_with("aether simulator"));
        Self { library, _turn }
    }

    /// The operations that are queued and have not run.
    fn pending(&self) -> i64 {
        // SAFETY: the signature is that of `ctest/simulator/streams.cpp`.
        unsafe { self.library.get::<extern "C" fn() -> i64>("simPending").unwrap()() }
    }

    pub(crate) fn share_of_sectors_read(&self, work: impl FnOnce() -> Result) -> Result<f64> {
        let mut report = [0.0; 9];
        // SAFETY: the signatures are those of `ctest/simulator/traffic.cpp`.
        unsafe {
            self.library.get::<extern "C" fn()>("simBeginTraffic").unwrap()();
            work()?;
            self.library.get::<extern "C" fn(&mut [f64; 9])>("simEndTraffic").unwrap()(&mut report);
        }
        Ok(report[0])
    }
}

#[test]
fn arrays_partitions_and_replicas_work_on_gpus() -> Result {
    let _simulator = Simulator::load();
    let mut array = Array::new(vectors(), 5, Device::cuda(1))?;
    assert_eq!(array.view(Side::Device)?.to_vec::<f64>()?, [0.0; 10]);
    array.view_mut(Side::Host)?.copy_from(View::new(&counting(10), &[2, 5])?, NOW)?;
    let stream = OwnedStream::new(1)?;
    // SAFETY: the array is next used by work on the same stream.
    array.upload(0..5, unsafe { Order::queued(stream.stream()) })?;

    let devices = [Device::cuda(0), Device::cuda(2)];
    let mut parts = PartitionedArray::new(vectors(), 5, &devices, 1, None)?;
    parts.scatter_from(array.view(Side::Device)?, Order::after(stream.stream()))?;
    parts.view_mut(1)?.update(Op::Scale, None, -1, NOW)?;
    parts.move_part(1, Device::cuda(3), &mut StreamTransport::default(), NOW)?;
    assert_eq!(parts.view(1)?.to_vec::<i32>()?, [-3, -4, -8, -9]);

    let (mut replicas, mut table) = (ReplicaSet::new(&devices, 4, 4)?, Chunk::zeroed(Device::PINNED, 4)?);
    table.fill(&[1, 2], NOW)?;
    replicas.broadcast(&table, NOW)?;
    assert_eq!(replicas.chunks()[1].view(DType::U8, &[4])?.to_vec::<u8>()?, [1, 2, 1, 2]);
    Ok(())
}

#[test]
fn a_tracer_that_panics_leaves_no_transfer_running() -> Result {
    thread_local! {
        static ENDS_UNTIL_PANIC: Cell<usize> = const { Cell::new(0) };
    }
    struct Panicking;
    impl trace::Tracer for Panicking {
        fn begin(&self, _: &trace::Span) {}
        fn end(&self, _: &trace::Span) {
            assert_ne!(ENDS_UNTIL_PANIC.replace(ENDS_UNTIL_PANIC.get().saturating_sub(1)), 1, "as planned");
        }
    }
    let simulator = Simulator::load();
    let source = Chunk::zeroed(Device::PINNED, 64)?;
    let mut replicas = ReplicaSet::new(&[Device::cuda(0), Device::cuda(1)], 64, 4)?;
    let before = simulator.pending();
    trace::set_tracer(Some(Arc::new(Panicking)));
    ENDS_UNTIL_PANIC.set(1);
    let outcome = catch_unwind(AssertUnwindSafe(|| replicas.broadcast(&source, NOW)));
    trace::set_tracer(None);
    assert!(outcome.is_err());
    assert!(simulator.pending() <= before);
    Ok(())
}
