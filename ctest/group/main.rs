//! Runs hundreds of processes as threads, over a communicator of this program's own, and counts what each one costs.

mod meter;
mod threads;

use aether::{Axis, Batch, DType, Device, Domain, Group, Halo, Item, Order, Placement, Result, View};

use meter::Cost;

const SAMPLES: usize = 300;
const ORDER: Order<'static> = Order::BLOCKING;

/// What each step cost one process.
#[derive(Debug, PartialEq)]
struct Costs {
    migration: Cost,
    rebalance: Cost,
    plan: Cost,
    update: Cost,
    reverse: Cost,
}

fn list(values: &[i32]) -> Result<View<'_>> {
    View::new(values, &[values.len()])
}

fn homes(batch: &Batch) -> Result<Vec<i32>> {
    batch.view("home")?.to_vec()
}

/// Each process of a ring trades with its two neighbours.
fn trade_in_a_ring(group: &Group) -> Result<Costs> {
    let size = group.size() as i32;
    let own = group.rank() as i32;
    let mut neighbours = [(own + size - 1) % size, (own + 1) % size];
    let columns = [("home", Item::new(DType::I32, &[])?), ("force", Item::new(DType::F64, &[3])?)];
    let mut batch = Batch::new(&columns, Device::CPU)?;
    batch.resize(SAMPLES, ORDER)?;
    batch.view_mut("home")?.copy_from(list(&[own; SAMPLES])?, ORDER)?;

    let destinations: Vec<_> = (0..SAMPLES).map(|k| [neighbours[0], own, neighbours[1]][k % 3]).collect();
    let ((), migration) = meter::measure(|| group.migrate(&mut batch, list(&destinations)?, ORDER))?;
    neighbours.sort_unstable();
    assert_eq!(homes(&batch)?, [[own; 100], [neighbours[0]; 100], [neighbours[1]; 100]].concat());

    // Even ranks have ten samples too many, which go to the next rank.
    batch.resize(if own % 2 == 0 { SAMPLES } else { SAMPLES - 20 }, ORDER)?;
    let ((), rebalance) = meter::measure(|| group.rebalance(&mut batch, ORDER))?;
    assert_eq!(batch.len(), SAMPLES - 10);

    let (mut halo, plan) =
        meter::measure(|| group.halo(&mut batch, list(&[50, 50])?, list(&neighbours)?, None, ORDER))?;
    assert_eq!(halo.ranks()?.to_vec::<i32>()?, neighbours);
    batch.view_mut("home")?.copy_from(list(&[own; SAMPLES - 8])?, ORDER)?;
    let ((), update) = meter::measure(|| {
        halo.start_update(&batch, &["home", "force"], ORDER)?;
        halo.finish(&mut batch, ORDER)
    })?;
    assert_eq!(homes(&batch)?[halo.owned()..], neighbours);
    let ((), reverse) = meter::measure(|| {
        halo.start_reverse(&batch, &["home"], ORDER)?;
        halo.finish(&mut batch, ORDER)
    })?;
    assert_eq!(homes(&batch)?[50], 3 * own);
    Ok(Costs { migration, rebalance, plan, update, reverse })
}

#[test]
fn messages_and_memory_depend_on_the_neighbours_alone() -> Result {
    meter::watch_the_librarys_memory()?;
    // The first block that is freed has the cache read its limit, which would be charged to whichever rank freed it.
    threads::run(8, trade_in_a_ring)?;
    let few = threads::run(8, trade_in_a_ring)?;
    let many = threads::run(512, trade_in_a_ring)?;
    for (rank, costs) in many.iter().enumerate() {
        assert_eq!(*costs, few[2 + rank % 2], "rank {rank}");
    }

    // A note and a parcel go to each neighbour.
    let Costs { migration, update, reverse, .. } = &many[0];
    assert_eq!(migration.messages, 4);
    assert_eq!(migration.bytes_sent, 2 * (8 + 100 * 28));
    assert!(migration.bytes_allocated > SAMPLES * 28);
    assert_eq!(*update, Cost { messages: 4, bytes_sent: 2 * (16 + 28), ..Cost::NONE });
    assert_eq!(*reverse, Cost { messages: 4, bytes_sent: 2 * (16 + 4), ..Cost::NONE });
    Ok(())
}

/// What a redistribution, the ghosts and their update cost one process of a periodic cube of unit bricks.
fn trade_in_a_cube(group: &Group) -> Result<[Cost; 3]> {
    let side = (group.size() as f64).cbrt().round();
    let domain = Domain::new(group, &[Axis::periodic(0.0, side); 3])?;
    let brick = domain.brick(group.rank())?;
    let mut batch = Batch::new(&[("x", Item::new(DType::F64, &[3])?)], Device::CPU)?;
    batch.resize(27, ORDER)?;
    // One sample is in the middle, and one just beyond each face, edge and corner.
    let coordinate =
        |axis: usize, sample: usize| brick[axis].start + [-0.125, 0.5, 1.125][sample / 3usize.pow(axis as u32) % 3];
    let positions: Vec<_> = (0..81).map(|entry| coordinate(entry / 27, entry % 27)).collect();
    batch.view_mut("x")?.copy_from(View::new(&positions, &[3, 27])?, ORDER)?;

    let (_, redistribution) = meter::measure(|| domain.redistribute(&mut batch, Placement::new("x"), ORDER))?;
    let (mut halo, ghosts) = meter::measure(|| domain.ghosts(&mut batch, "x", 0.25, None, ORDER))?;
    assert_eq!((halo.owned(), halo.ghosts()), (27, 125 - 27));
    let ((), update) = meter::measure(|| {
        halo.start_update(&batch, &["x"], ORDER)?;
        halo.finish(&mut batch, ORDER)
    })?;
    Ok([redistribution, ghosts, update])
}

#[test]
fn a_domain_talks_to_its_neighbours_alone() -> Result {
    meter::watch_the_librarys_memory()?;
    threads::run(27, trade_in_a_cube)?;
    let few = threads::run(27, trade_in_a_cube)?;
    for (rank, costs) in threads::run(512, trade_in_a_cube)?.iter().enumerate() {
        assert_eq!(*costs, few[0], "rank {rank}");
    }

    // Each of 26 neighbours gets a note and a parcel, and the labels of new ghosts.
    let [redistribution, ghosts, update] = few[0];
    assert_eq!((redistribution.messages, ghosts.messages), (2 * 26, 3 * 26));
    assert_eq!(update, Cost { messages: 2 * 26, bytes_sent: 26 * 16 + 98 * 24, ..Cost::NONE });
    Ok(())
}

/// Each process has a sample for each other, and one to drop.
fn send_samples_home(group: &Group) -> Result {
    let mut batch = Batch::new(&[("home", Item::new(DType::I32, &[])?)], Device::CPU)?;
    batch.resize(4, ORDER)?;
    batch.view_mut("home")?.copy_from(list(&[2, -1, 0, 1])?, ORDER)?;
    let name = if group.rank() == 1 { "hove" } else { "home" };
    let message = group.migrate_by(&mut batch, name, ORDER).expect_err("one has no such column").to_string();
    assert!(message.contains("rank 1") && message.contains("no column \"hove\""), "{message}");
    group.migrate_by(&mut batch, "home", ORDER)?;
    assert_eq!(homes(&batch)?, [group.rank() as i32; 3]);
    Ok(())
}

#[test]
fn a_batch_migrates_by_its_own_column() -> Result {
    threads::run(3, send_samples_home).map(drop)
}

/// A batch of one sample, with a ghost of it on process 0.
fn batch_with_halo(group: &Group, home: i32) -> Result<(Batch, Halo)> {
    let mut batch = Batch::new(&[("home", Item::new(DType::I32, &[])?)], Device::CPU)?;
    batch.resize(1, ORDER)?;
    batch.view_mut("home")?.copy_from(list(&[home])?, ORDER)?;
    let halo = group.halo(&mut batch, list(&[0])?, list(&[0])?, None, ORDER)?;
    Ok((batch, halo))
}

/// Halos that come and go never get the tag of one that stays.
fn outlast_the_tags(group: &Group) -> Result {
    let (mut old_batch, mut old) = batch_with_halo(group, -1)?;
    for home in 0..32_001 {
        let (mut new_batch, mut new) = batch_with_halo(group, home)?;
        if home < 31_990 {
            continue;
        }
        old.start_update(&old_batch, &["home"], ORDER)?;
        new.start_update(&new_batch, &["home"], ORDER)?;
        new.finish(&mut new_batch, ORDER)?;
        old.finish(&mut old_batch, ORDER)?;
        assert_eq!(homes(&new_batch)?, [home, home]);
    }
    Ok(())
}

#[test]
fn a_tag_is_not_reused_while_its_halo_lives() -> Result {
    threads::run(1, outlast_the_tags).map(drop)
}

fn use_up_the_tags(group: &Group) -> Result {
    let (_, granted) = meter::measure(|| batch_with_halo(group, 0))?;
    let mut living = (0..32_000).map(|home| batch_with_halo(group, home)).collect::<Result<Vec<_>>>()?;
    let (outcome, refused) = meter::measure(|| Ok(batch_with_halo(group, 0)))?;
    let message = outcome.map(drop).expect_err("there is no tag left").to_string();
    assert!(message.contains("at most 32000 halos"), "{message}");
    assert!(refused.collectives < granted.collectives, "{refused:?}");
    living.pop();
    batch_with_halo(group, 0).map(drop)
}

#[test]
fn a_halo_past_the_limit_is_refused_at_once() -> Result {
    threads::run(1, use_up_the_tags).map(drop)
}
