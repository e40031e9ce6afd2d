//! Edits that safe Rust can make only by a column's name, or in place.

use super::NOW;
use crate::*;

/// Samples with these ids, of which the odd ones are flagged.
fn flagged(ids: &[i32]) -> Result<Batch> {
    let mut batch = Batch::new(&[("id", Item::new(DType::I32, &[])?)], Device::CPU)?;
    batch.resize(ids.len(), NOW)?;
    batch.add_column("odd", Item::new(DType::BOOL, &[])?, NOW)?;
    let flags: Vec<_> = ids.iter().map(|id| id % 2).collect();
    batch.view_mut("id")?.copy_from(View::new(ids, &[ids.len()])?, NOW)?;
    batch.view_mut("odd")?.copy_from(View::new(&flags, &[ids.len()])?, NOW)?;
    Ok(batch)
}

fn ids(batch: &Batch) -> Result<Vec<i32>> {
    batch.view("id")?.to_vec()
}

#[test]
fn samples_are_chosen_by_a_list_a_mask_or_their_own_column() -> Result {
    let mut source = flagged(&[1, 2, 3, 4])?;
    let mut target = flagged(&[])?;
    target.append_chosen(&source, Chosen::Indices(View::new(&[3, 3], &[2])?), NOW)?;
    target.append_chosen(&source, Chosen::Mask(View::new(&[0, 7, 0, 0], &[4])?), NOW)?;
    target.move_chosen(&mut source, Chosen::Column("odd"), NOW)?;
    assert_eq!(ids(&source)?, [2, 4]);
    assert_eq!(ids(&target)?, [4, 4, 2, 1, 3]);

    target.sort_by_keys(&[SortKey::Descending("odd"), SortKey::Ascending("id")], NOW)?;
    assert_eq!(ids(&target)?, [1, 3, 2, 4, 4]);
    target.keep_by("odd", NOW)?;
    target.drop_column("odd")?;
    assert!(target.keep_by("odd", NOW).unwrap_err().cause().contains("no column \"odd\""));
    assert_eq!(ids(&target)?, [1, 3]);
    Ok(())
}

#[test]
fn a_view_is_converted_in_place() -> Result {
    let mut values = [1, 3, -3, 10, 20, 30];
    let scale = View::new(&[0.5, 2.0], &[2, 1])?;
    let bias = View::new(&[1], &[])?;
    ViewMut::new(&mut values, &[2, 3])?.convert_in_place(Some(scale), Some(bias), Rounding::Down, NOW)?;
    assert_eq!(values, [1, 2, -1, 21, 41, 61]);
    Ok(())
}
