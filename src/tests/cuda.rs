//! The Rust API on the simulated driver. It is one test, because the simulator's memory protection is process-wide.

use super::{NOW, counting, vectors};
use crate::*;

#[test]
fn arrays_partitions_and_replicas_work_on_gpus() -> Result {
    // SAFETY: the simulator's initialisers have no preconditions. Once it is loaded, its SONAME finds it.
    std::mem::forget(unsafe { libloading::Library::new(env!("AETHER_SIMULATOR")) }.unwrap());
    assert!(cuda::properties(0)?.name.starts_with("aether simulator"));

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
