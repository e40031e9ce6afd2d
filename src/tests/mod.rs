//! The safe Rust API, where it promises more than the C API that `ctest` covers.

#[cfg(feature = "simulator")]
pub(crate) mod cuda;
mod editing;
mod typed;

use std::sync::Arc;

use crate::*;

const NOW: Order<'static> = Order::BLOCKING;

fn vectors() -> Item {
    Item::new(DType::F64, &[2]).unwrap()
}

fn counting(count: usize) -> Vec<f64> {
    (0..count).map(|index| index as f64).collect()
}

#[test]
fn fresh_memory_is_zeroed_even_when_it_is_reused() -> Result {
    for bytes in [100, 5 << 20] {
        for _ in 0..2 {
            let mut chunk = Chunk::zeroed(Device::CPU, bytes)?;
            assert!(chunk.view(DType::U8, &[bytes])?.to_vec::<u8>()?.iter().all(|&byte| byte == 0));
            chunk.fill(&[0xff], NOW)?;
        }
    }
    let mut array = Array::new(vectors(), 0, Device::CPU)?;
    array.push(&[1.0, 2.0])?;
    array.resize(40, NOW)?;
    assert_eq!(array.view(Side::Host)?.to_vec::<f64>()?.iter().sum::<f64>(), 3.0);
    Ok(())
}

#[test]
fn a_view_cannot_reach_beyond_its_slice() {
    let mut values = [0u32; 6];
    assert!(View::new(&values, &[7]).is_err() && View::new(&values, &[usize::MAX, 2]).is_err());
    assert!(ViewMut::new(&mut values, &[6]).unwrap().reinterpret(DType::F64).is_err());
    assert!(View::new(&values, &[2, 3]).unwrap().slice(1, usize::MAX, 1, 1).is_err());
    assert!(View::new(&values, &[2, 3]).unwrap().part(2, 1, usize::MAX).is_err());
}

#[test]
fn values_must_have_the_type_of_their_target() -> Result {
    let mut array = Array::new(vectors(), 1, Device::CPU)?;
    assert!(array.push(&[1i64, 2]).unwrap_err().to_string().contains("dtype mismatch"));
    assert!(array.view_mut(Side::Host)?.fill(1i64, NOW).unwrap_err().to_string().contains("dtype mismatch"));
    Ok(())
}

#[test]
fn a_shared_buffer_cannot_be_written() -> Result {
    let mut buffer = Chunk::zeroed(Device::CPU, 32)?.into_buffer(DType::F64, &[4])?;
    let mut half = buffer.clone().map(|view| view.slice(0, 2, 2, 1))?;
    assert!(buffer.view_mut().is_err() && half.view_mut().is_err());
    drop(buffer);

    let tensor = half.to_dlpack::<DLManagedTensorVersioned>(None)?;
    assert_eq!(half.view_mut().unwrap_err().kind(), ErrorKind::ReadOnly);
    // SAFETY: the tensor is ours, and is not used again.
    drop(unsafe { Buffer::from_dlpack(tensor.as_ptr(), "test", None) }?);
    half.view_mut()?.fill(1.5, NOW)?;
    assert_eq!(half.view().to_vec::<f64>()?, [1.5; 2]);
    Ok(())
}

#[test]
fn a_buffer_cannot_be_mapped_onto_other_memory() -> Result {
    static OTHER: [f64; 4] = [0.0; 4];
    let buffer = Array::new(vectors(), 2, Device::CPU)?.into_buffer(Side::Host)?;
    assert!(buffer.map(|_| View::new(&OTHER, &[4])).is_err());
    Ok(())
}

#[test]
fn a_keep_alive_goes_with_the_last_owner() -> Result {
    let values = Arc::new(counting(4));
    let data = values.as_ptr().cast_mut().cast();
    let fields =
        ArrayInterface { data, read_only: true, shape: &[2], strides: &[16], typestr: "<f8", device: Device::CPU };
    // SAFETY: the vector is kept alive, and only read.
    let buffer = unsafe { Buffer::from_array_interface(&fields, "test", Arc::clone(&values)) }?;
    assert_eq!(buffer.view().to_vec::<f32>()?, [0.0, 2.0]);
    assert_eq!(buffer.refusals(&Requirements { contiguous: true, writable: true, ..Default::default() }).len(), 2);
    assert_eq!(Arc::strong_count(&values), 2);
    std::thread::spawn(|| drop(buffer)).join().unwrap();
    assert_eq!(Arc::strong_count(&values), 1);
    Ok(())
}

#[test]
fn a_transport_cannot_shrink_a_block() -> Result {
    struct Swindler;
    impl Transport for Swindler {
        fn copy(&mut self, dst: &mut Chunk, _: &Chunk, _: Order<'_>) -> Result {
            *dst = Chunk::zeroed(Device::CPU, 1)?;
            Ok(())
        }
    }
    let mut array = PartitionedArray::new(vectors(), 4, &[Device::CPU; 2], 1, Some(Device::CPU))?;
    array.view_mut(None)?.copy_from(View::new(&counting(8), &[2, 4])?, NOW)?;
    array.scatter(NOW)?;
    assert_eq!(array.exchange(0, 1, &mut Swindler, NOW).unwrap_err().kind(), ErrorKind::Transport);
    assert_eq!(array.view(1)?.to_vec::<f64>()?, [2.0, 3.0, 6.0, 7.0]);
    Ok(())
}

#[test]
fn a_slice_is_given_only_of_contiguous_aligned_elements_of_its_type() -> Result {
    let mut array = Array::new(vectors(), 3, Device::CPU)?;
    array.view_mut(Side::Host)?.select(0, 1)?.into_slice::<f64>()?[2] = 7.0;
    let all = array.view(Side::Host)?;
    assert_eq!(all.select(0, 1)?.into_slice::<f64>()?, [0.0, 0.0, 7.0]);
    assert!(all.slice(1, 0, 0, 1)?.into_slice::<f64>()?.is_empty());
    assert!(all.into_slice::<f64>().unwrap_err().cause().contains("not contiguous"));
    assert!(all.select(0, 1)?.into_slice::<i64>().unwrap_err().cause().contains("dtype mismatch"));

    let row = *all.select(0, 1)?.raw();
    // SAFETY: a byte further on is still within the array's capacity, and no slice is made.
    let (shifted, remote, constant) = unsafe {
        let shifted = View::from_raw(RawView { data: row.data.byte_add(1), ..row })?;
        (shifted, View::from_raw(RawView { device: Device::cuda(0), ..row })?, ViewMut::from_raw(row)?)
    };
    assert!(shifted.into_slice::<f64>().unwrap_err().cause().contains("8-byte aligned"));
    assert_eq!(remote.into_slice::<f64>().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(constant.into_slice::<f64>().unwrap_err().kind(), ErrorKind::ReadOnly);
    Ok(())
}

#[test]
fn debug_output_is_one_readable_line() -> Result {
    let mut array = Array::new(vectors(), 3, Device::CPU)?;
    assert_eq!(format!("{array:?}"), "array of 3 samples of (2,) float64 on CPU[0], capacity 32");
    let parts = PartitionedArray::new(vectors(), 9, &[Device::CPU; 2], 4, None)?;
    assert_eq!(format!("{parts:?}"), "9 samples of (2,) float64 split over (CPU[0], CPU[0]), pitch 8");
    assert_eq!(
        format!("{:?}", array.push(&[1.0]).unwrap_err()),
        "InvalidArgument: Array::push failed on CPU[0] (a sample of (2,) float64 has 16 bytes, not 8)"
    );
    Ok(())
}

#[test]
fn an_item_whose_rank_was_forgotten_is_refused() {
    let error = Array::new(Item { rank: 0, ..vectors() }, 1, Device::CPU).unwrap_err();
    assert!(error.cause().contains("more extents than its rank"));
}
