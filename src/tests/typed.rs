//! Typed views, splitting, and conversions.

use super::{NOW, counting};
use crate::*;

#[test]
fn a_typed_view_indexes_and_iterates_in_row_major_order() -> Result {
    let values = counting(6);
    let crossed = View::new(&values, &[2, 3])?.permute(&[1, 0])?.slice(0, 2, 3, -1)?.typed::<f64, 2>()?;
    assert_eq!((crossed.shape(), crossed[[0, 1]], crossed.get([3, 0])), ([3, 2], 5.0, None));
    assert!(crossed.iter().eq(&[2.0, 5.0, 1.0, 4.0, 0.0, 3.0]));
    assert_eq!(View::new(&values, &[])?.typed::<f64, 0>()?.iter().len(), 1);
    assert_eq!(View::new(&values, &[4, 0])?.typed::<f64, 2>()?.iter().len(), 0);
    assert!(std::panic::catch_unwind(|| crossed[[0, 2]]).is_err());
    Ok(())
}

#[test]
fn a_typed_view_needs_its_type_and_rank() -> Result {
    let view = View::new(&[1u8, 2], &[2])?;
    assert!(view.typed::<i8, 1>().unwrap_err().cause().contains("dtype mismatch"));
    assert!(view.typed::<u8, 2>().unwrap_err().cause().contains("rank mismatch"));
    Ok(())
}

#[test]
fn interleaved_components_are_written_by_three_threads_at_once() -> Result {
    const POINTS: usize = 1000;
    let mut points = vec![0i32; 3 * POINTS];
    let [mut x, y, z] = ViewMut::new(&mut points, &[POINTS, 3])?.unbind(1)?;
    let (mut near, far) = z.split_at(0, 1)?;
    let (mut y, mut far) = (y.typed::<i32, 1>()?, far.typed::<i32, 1>()?);
    std::thread::scope(|scope| {
        scope.spawn(|| x.fill(1, NOW).unwrap());
        scope.spawn(|| y.iter_mut().for_each(|value| *value = 2));
        (0..POINTS - 1).for_each(|index| far[[index]] = 3);
        near.fill(3, NOW)
    })?;
    assert_eq!(points, [1, 2, 3].repeat(POINTS));
    Ok(())
}

#[test]
fn no_element_is_ever_borrowed_twice_for_writing() -> Result {
    let mut value = 0.0f32;
    let repeated = RawView::new((&raw mut value).cast(), DType::F32, Device::CPU, &[2], Some(&[0]))?;
    // SAFETY: nothing else uses the value.
    let mut view = unsafe { ViewMut::from_raw(repeated) }?;
    assert!(view.reborrow().split_at(0, 1).unwrap_err().cause().contains("overlap itself"));
    assert!(view.reborrow().unbind::<2>(0).is_err() && view.reborrow().typed::<f32, 1>().is_err());
    assert!(view.as_view().unbind::<2>(0).is_ok() && view.as_view().unbind::<3>(0).is_err());
    assert!(view.as_view().split_at(0, 3).is_err() && view.as_view().split_at(1, 0).is_err());
    Ok(())
}

#[test]
fn a_buffer_owns_a_vector_and_copies_itself_contiguously() -> Result {
    let values = counting(6);
    let address = values.as_ptr();
    let mut buffer = Buffer::from_vec(values, &[2, 3])?;
    assert_eq!(buffer.raw().data.cast_const(), address.cast());
    buffer.view_mut()?.typed::<f64, 2>()?[[0, 0]] = 9.0;
    let copy = buffer.map(|view| view.slice(1, 2, 3, -1))?.to_contiguous(NOW)?;
    assert_eq!(copy.view().into_slice::<f64>()?, [2.0, 1.0, 9.0, 5.0, 4.0, 3.0]);
    assert!(Buffer::from_vec(counting(5), &[2, 3]).is_err());
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn views_go_to_ndarray_and_back_with_any_strides() -> Result {
    use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, array, s};
    let mut theirs = array![[1, 2, 3], [4, 5, 6]];
    let ours = View::try_from(theirs.slice(s![..;-1, ..;2]))?;
    assert_eq!(ours.to_vec::<i32>()?, [4, 6, 1, 3]);
    assert_eq!(ArrayView2::<i32>::try_from(ours.permute(&[1, 0])?)?, array![[4, 1], [6, 3]]);
    assert_eq!(ArrayView2::<i32>::try_from(ours.select(0, 0)?.broadcast(&[2, 2])?)?, array![[4, 6], [4, 6]]);
    assert_eq!(ArrayView2::<i32>::try_from(ours.slice(0, 0, 0, 1)?)?.dim(), (0, 2));
    assert!(ArrayView1::<i32>::try_from(ours).is_err() && ArrayView2::<u32>::try_from(ours).is_err());

    let reversed = ViewMut::try_from(theirs.view_mut())?.slice(1, 2, 3, -1)?;
    ArrayViewMut2::<i32>::try_from(reversed)?[[0, 0]] = 9;
    assert_eq!(Buffer::try_from(theirs.reversed_axes())?.view().to_vec::<i32>()?, [1, 4, 2, 5, 9, 6]);
    Ok(())
}
