//! The jobs on a host batch against lists of bytes, for any columns, with one thread and with more than there are rows.

use proptest::prelude::*;
use proptest::sample::select;

use super::case::noise;
use super::config;
use super::siblings::{NOW, forced, scrambled};
use crate::engine::simd::Tier;
use crate::{Batch, DType, Device, Field, Item, RecordLayout, Result, View, ViewMut};

/// Elements of every usual width and of some others, alone or a few together.
fn items() -> impl Strategy<Value = Vec<Item>> {
    let widths = prop_oneof![6 => select(&[1usize, 2, 4, 8][..]), 1 => select(&[3usize, 12, 16, 70][..])];
    let item = (widths, prop_oneof![3 => Just(1usize), 2 => 2..10usize])
        .prop_map(|(width, components)| Item::new(DType { lanes: width as u16, ..DType::U8 }, &[components]).unwrap());
    prop::collection::vec(item, 0..5)
}

fn lengths() -> impl Strategy<Value = usize> {
    prop_oneof![1 => 0..200usize, 3 => 200..6000usize, 1 => (1..100usize).prop_map(|lines| 64 * lines)]
}

/// Samples with a key column and others, as records with padding between the fields.
struct Scene {
    layout: RecordLayout,
    records: Vec<u8>,
}

impl Scene {
    const PADDING: u8 = 0xa5;

    fn new(key_dtype: DType, keys: &[i64], items: &[Item], padding: usize) -> Result<Self> {
        let mut fields = vec![Field::new("key", 0, Item::new(key_dtype, &[])?)];
        let mut size = key_dtype.size();
        for (number, &item) in items.iter().enumerate() {
            fields.push(Field::new(&format!("column {number}"), size + padding, item));
            size += padding + item.size();
        }
        let values = noise(size * keys.len());
        let mut records = vec![Self::PADDING; values.len()];
        for (sample, key) in keys.iter().enumerate() {
            for field in &fields {
                let bytes = sample * size + field.offset..sample * size + field.offset + field.item.size();
                records[bytes.clone()].copy_from_slice(&values[bytes]);
            }
            records[sample * size..][..key_dtype.size()].copy_from_slice(&key.to_le_bytes()[..key_dtype.size()]);
        }
        Ok(Self { layout: RecordLayout::new(size, fields)?, records })
    }

    fn batch(&self) -> Result<Batch> {
        let size = self.layout.size();
        let columns: Vec<_> = self.layout.fields().iter().map(|field| (field.name.as_str(), field.item)).collect();
        let mut batch = Batch::new(&columns, Device::CPU)?;
        batch.reserve(self.records.len() / size, NOW)?;
        // In two steps, so that the second starts within a cache line.
        let (first, second) = self.records.split_at(self.records.len().min(5 * size));
        for part in [first, second] {
            batch.append_records(&self.layout, View::new(part, &[part.len()])?, NOW)?;
        }
        Ok(batch)
    }

    /// Lets `change` work on a batch of the samples, which must then have the `wanted` ones, at the same address.
    fn check(&self, tier: Tier, wanted: &[usize], change: impl Fn(&mut Batch) -> Result) {
        let size = self.layout.size();
        let wanted: Vec<_> = wanted.iter().map(|&sample| &self.records[sample * size..][..size]).collect();
        with_few_and_many_threads(tier, || {
            let mut batch = self.batch()?;
            let address = batch.view("key")?.raw().data;
            change(&mut batch)?;
            assert_eq!(batch.view("key")?.raw().data, address);
            assert_eq!(batch.len(), wanted.len());

            let mut found = vec![Self::PADDING; batch.len() * size];
            batch.to_records(&self.layout, ViewMut::new(&mut found, &[batch.len() * size])?, NOW)?;
            assert_eq!(found.chunks(size).zip(&wanted).position(|(ours, &theirs)| ours != theirs), None);
            Ok(())
        });
    }
}

/// Runs the work as its size suggests, on one thread, and as a large job on more threads than a few rows have.
fn with_few_and_many_threads(tier: Tier, work: impl Fn() -> Result) {
    crate::set_thread_count(5).unwrap();
    if tier == Tier::best() {
        work().unwrap();
    }
    [1, 2, 9].into_iter().for_each(|tasks| forced(tier, tasks, &work));
}

pub(super) fn keeping_leaves_the_chosen_samples(tier: Tier) {
    let percents = select(&[0usize, 3, 50, 90, 99, 100][..]);
    proptest!(config(20), |(items in items(), length in lengths(), percent in percents, untouched in 0..300usize)| {
        let stays = |sample: usize| sample < untouched || scrambled(sample) % 100 < percent;
        let mask: Vec<i64> = (0..length).map(|sample| i64::from(stays(sample)) << (sample % 7)).collect();
        let wanted: Vec<_> = (0..length).filter(|&sample| stays(sample)).collect();
        Scene::new(DType::U8, &mask, &items, 0)?.check(tier, &wanted, |batch| batch.keep_by("key", NOW));
    });
}

/// Keys that were sorted, of which so many in a hundred have since moved up to `reach` cells away.
fn moved_keys(length: usize, cells: usize, percent: usize, reach: usize) -> Vec<i64> {
    let key = |sample: usize| {
        let step = if scrambled(sample) % 100 < percent { scrambled(sample + length) % (2 * reach + 1) } else { reach };
        ((sample * cells / length + step + reach * (cells - 1)) % cells) as i64
    };
    (0..length).map(key).collect()
}

pub(super) fn binning_is_a_stable_sort(tier: Tier) {
    let dtypes = select(&[DType::I32, DType::I32, DType::U32, DType::I16, DType::I64][..]);
    let cells = prop_oneof![1..5usize, 5..400usize, 400..20_000usize];
    let moves = (select(&[0usize, 1, 5, 20, 45, 100][..]), select(&[1usize, 10_000][..]));
    proptest!(config(10), |(items in items(), length in lengths(), dtype in dtypes, cells in cells, (percent, reach) in moves)| {
        let keys = moved_keys(length, cells, percent, reach);
        let mut wanted: Vec<_> = (0..length).collect();
        wanted.sort_by_key(|&sample| keys[sample]);
        let starts: Vec<_> = (0..=cells as i64).map(|cell| wanted.partition_point(|&sample| keys[sample] < cell) as u64).collect();
        Scene::new(dtype, &keys, &items, length % 3)?.check(tier, &wanted, |batch| {
            let (mut narrow, mut wide) = (vec![u32::MAX; cells + 1], vec![u64::MAX; cells + 1]);
            let is_wide = length % 2 == 0;
            let offsets = if is_wide { ViewMut::new(&mut wide, &[cells + 1]) } else { ViewMut::new(&mut narrow, &[cells + 1]) }?;
            batch.bin_by("key", offsets, NOW)?;
            assert_eq!(if is_wide { wide } else { narrow.into_iter().map(u64::from).collect() }, starts);
            Ok(())
        });
    });
}

pub(super) fn a_bad_key_anywhere_changes_nothing(tier: Tier) {
    const LENGTH: usize = 3000;
    const CELLS: usize = 200;
    let all: Vec<_> = (0..LENGTH).collect();
    let bad_keys = [(DType::I32, -1), (DType::I32, CELLS as i64), (DType::I64, 1 << 32), (DType::I16, -7)];
    for (dtype, bad) in bad_keys {
        for (percent, place) in
            [0, 100].into_iter().flat_map(|percent| [0, 1500, LENGTH - 1].map(|place| (percent, place)))
        {
            let mut keys = moved_keys(LENGTH, CELLS, percent, CELLS);
            keys[place] = bad;
            let position = Item::new(DType::F64, &[3]).unwrap();
            Scene::new(dtype, &keys, &[position], 0).unwrap().check(tier, &all, |batch| {
                let refusal =
                    batch.bin_by("key", ViewMut::new(&mut [0u32; CELLS + 1], &[CELLS + 1])?, NOW).unwrap_err();
                assert!(refusal.cause().contains(&format!("key {bad} ")), "{refusal}");
                Ok(())
            });
        }
    }
}

/// Most indices are within `reach` of their place, and so many in a hundred are anywhere.
pub(super) fn reordering_takes_any_samples(tier: Tier) {
    let lengths = prop_oneof![lengths(), 12_000..40_000usize];
    let moves = (select(&[0usize, 2, 20, 100][..]), select(&[0usize, 5, 3000][..]));
    proptest!(config(40), |(items in items(), length in lengths, padding in 0..4usize, (percent, reach) in moves)| {
        let pick = |sample: usize| match scrambled(sample + length) % 100 < percent {
            true => scrambled(sample) % length,
            false => (sample + scrambled(sample) % (2 * reach + 1)).saturating_sub(reach).min(length - 1),
        };
        let picks: Vec<_> = (0..length).map(pick).collect();
        let narrow: Vec<_> = picks.iter().map(|&pick| pick as u32).collect();
        let wide: Vec<_> = picks.iter().map(|&pick| pick as i64).collect();
        Scene::new(DType::I32, &wide, &items, padding)?.check(tier, &picks, |batch| {
            let indices = if padding % 2 == 0 { View::new(&narrow, &[length]) } else { View::new(&wide, &[length]) }?;
            batch.reorder(indices, NOW)
        });
    });
}

pub(super) fn a_bad_index_anywhere_changes_nothing(tier: Tier) {
    const LENGTH: usize = 40_000;
    let all: Vec<_> = (0..LENGTH).collect();
    let keys: Vec<_> = (0..LENGTH as i64).collect();
    for (place, bad) in [(0, -1), (LENGTH / 2, 1 << 32), (LENGTH - 1, LENGTH as i64)] {
        let mut indices: Vec<_> = keys.iter().map(|key| key ^ 1).collect();
        indices[place] = bad;
        Scene::new(DType::I32, &keys, &[], 0).unwrap().check(tier, &all, |batch| {
            let refusal = batch.reorder(View::new(&indices, &[LENGTH])?, NOW).unwrap_err();
            assert!(refusal.cause().contains(&format!("index {bad} ")), "{refusal}");
            Ok(())
        });
    }
}

/// Their spread decides the sort, its split and its passes.
pub(super) fn keys_of_any_spread_are_ordered_stably(tier: Tier) {
    let dtypes = select(&[DType::I32, DType::U32, DType::I64, DType::U64, DType::F32, DType::F64][..]);
    proptest!(config(10), |(length in lengths(), bits in 0..44u32, dtype in dtypes, is_skewed in any::<bool>())| {
        let key = |index: usize| {
            let value = (scrambled(index) as i64 - (1 << 43)) >> (43 - bits);
            if is_skewed { value >> (index % 40) } else { value }
        };
        let exact: Vec<_> = (0..length).map(key).collect();
        with_few_and_many_threads(tier, || {
            let mut memory = crate::Chunk::zeroed(Device::CPU, 8 * length)?;
            memory.view_mut(dtype, &[length])?.copy_from(View::new(&exact, &[length])?, NOW)?;
            let keys = memory.view(dtype, &[length])?;
            let mut wanted: Vec<_> = (0..length as u32).collect();
            if dtype == DType::U64 {
                wanted.sort_by_key(|&index| exact[index as usize].cast_unsigned());
            } else {
                let values = keys.to_vec::<f64>()?;
                wanted.sort_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
            }
            let (mut narrow, mut wide) = (vec![0u32; length], vec![0u64; length]);
            ViewMut::new(&mut narrow, &[length])?.argsort_from(keys, NOW)?;
            ViewMut::new(&mut wide, &[length])?.argsort_from(keys, NOW)?;
            assert!(narrow == wanted && wide.into_iter().eq(wanted.into_iter().map(u64::from)));
            Ok(())
        });
    });
}
