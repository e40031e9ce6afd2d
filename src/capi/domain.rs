//! Domains and their cells.

use std::ffi::c_char;

use super::batch::aether_batch;
use super::ffi::{
    boxed, chosen_columns, free, guard, input, input_mut, list, order, produce, text, writable, write_if_wanted,
};
use super::group::{aether_group, collective, rank_of};
use super::halo::aether_halo;
use super::types::{aether_flags, aether_status, aether_stream};
use crate::{Axis, Cells, Domain, Order, Placement, RawView, Result};

/// A box of one to three dimensions, cut into a brick for each process of a group.
///
/// Positions are a column of f32 or f64 with one value for each axis, in a batch on any device. All calls block. Those that
/// are collective have the errors of a group's.
pub struct aether_domain(Domain);

/// A batch's samples, owned ones and ghosts, listed by cell on its device. It holds for the positions that they had.
pub struct aether_cells(Cells);

/// What `aether_domain_get_brick` reports. An axis that the box lacks has one brick, and zeroes.
#[repr(C)]
pub struct aether_brick {
    /// The number of bricks along each axis. The ranks count them with the last axis fastest.
    pub grid: [usize; 3],
    /// This one's lower faces. A position on a cut belongs to the brick above it.
    pub lower: [f64; 3],
    /// Its upper faces.
    pub upper: [f64; 3],
}

/// The columns and the rule by which a domain places samples.
#[repr(C)]
pub struct aether_placement {
    /// The column of positions.
    pub positions: *const c_char,
    /// Null, or a column of signed integers, one for each axis. It counts the trips round the box, so that a position
    /// plus its trips times the box's length stays the same.
    pub trips: *const c_char,
    /// Whether a sample that has left through an open face is dropped. If not, it is an error.
    pub drop_leavers: bool,
}

/// What `aether_cells_get_info` reports. The views are read-only, on the batch's device, and last as long as the cells.
#[repr(C)]
pub struct aether_cells_info {
    /// The number of cells along each axis. They tile the brick, but for two at each end: the nearer of those has all
    /// that is beyond the face, and the other is empty. An axis that the box lacks has 1, and
    /// one that would have too many for a key is folded onto itself.
    pub counts: [usize; 3],
    /// For each sample, the number of its cell as a uint64, with the first axis fastest.
    pub keys: RawView,
    /// The samples as uint32, by key and then in their order.
    pub members: RawView,
    /// As uint32: the members with `key >> shift == b` go from `starts[b]` up to `starts[b + 1]`.
    pub starts: RawView,
    /// It is 0 unless the cells far outnumber the samples.
    pub shift: u32,
}

/// The samples in a sample's cell and in those around it, itself included.
#[repr(C)]
pub struct aether_surroundings {
    /// The number of lists: 1, 3 or 9, by the dimensions.
    pub lists: usize,
    /// The samples of each, which last as long as the cells.
    pub samples: [*const u32; 9],
    /// Their numbers.
    pub counts: [usize; 9],
}

/// Makes a domain with these axes, which are the same on all processes. It is collective.
///
/// The numbers of bricks multiply to the group's size. Those that are 0 are chosen so that a brick has the least surface.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_create(
    group: *const aether_group,
    axes: *const Axis,
    dimensions: usize,
    out: *mut *mut aether_domain,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        let arguments = || writable(out).and_then(|()| list(axes, dimensions, "axes"));
        collective("aether_domain_create", group, arguments, |group, axes| {
            Domain::new(group, axes).map(|domain| out.write(boxed(aether_domain(domain))))
        })
    }
}

/// Frees the domain. Its halos and cells stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_free(domain: *mut aether_domain) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(domain) }
}

/// Describes the brick of any process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_get_brick(
    domain: *const aether_domain,
    rank: i32,
    out: *mut aether_brick,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_domain_get_brick", out, || {
            let domain = &input(domain, "domain")?.0;
            let mut brick = aether_brick { grid: [1; 3], lower: [0.0; 3], upper: [0.0; 3] };
            for (axis, faces) in domain.brick(rank_of(rank))?.into_iter().enumerate() {
                brick.grid[axis] = domain.axes()[axis].bricks;
                brick.lower[axis] = faces.start;
                brick.upper[axis] = faces.end;
            }
            Ok(brick)
        })
    }
}

/// Reads the arguments that a redistribution and a balance share. If that fails, the other processes get its error.
unsafe fn placing<'a>(
    name: &str,
    domain: &Domain,
    batch: *mut aether_batch,
    placement: *const aether_placement,
    order: Result<Order<'a>>,
) -> Result<(&'a mut aether_batch, Placement<'a>, Order<'a>)> {
    // SAFETY: the conventions.
    let arguments = || unsafe {
        let &aether_placement { positions, trips, drop_leavers } = input(placement, "placement")?;
        let trips = (!trips.is_null()).then(|| text(trips, "")).transpose()?;
        Ok((input_mut(batch, "batch")?, Placement { positions: text(positions, "")?, trips, drop_leavers }, order?))
    };
    domain.group().admit(name, arguments())
}

/// Wraps the positions into the box, and migrates each sample to its owner. Ghosts are dropped. It is collective.
///
/// Along a periodic axis, a position ends at or above the lower face and below the upper one. An open face counts as
/// inside. `dropped`, which may be null, gets the number of leavers that all processes have dropped.
///
/// A position that is not finite is an error, as is a leaver unless those are dropped. Nothing has then changed. If memory
/// runs out, no sample is lost, but the positions may have been wrapped and the ghosts dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_redistribute(
    domain: *const aether_domain,
    batch: *mut aether_batch,
    placement: *const aether_placement,
    stream: aether_stream,
    flags: aether_flags,
    dropped: *mut usize,
) -> aether_status {
    let name = "aether_domain_redistribute";
    // SAFETY: the conventions.
    guard(name, || unsafe {
        let domain = &input(domain, "domain")?.0;
        let (batch, placement, order) = placing(name, domain, batch, placement, order(stream, flags))?;
        domain.redistribute(&mut batch.0, placement, order).map(|count| write_if_wanted(dropped, count))
    })
}

/// Moves the cuts so that the bricks hold about equal numbers of this batch's samples, and then redistributes those. It is
/// collective. Other batches are the caller's to redistribute.
///
/// Each slab is cut for itself, so the bricks need not line up afterwards. After a failure the cuts are as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_balance(
    domain: *mut aether_domain,
    batch: *mut aether_batch,
    placement: *const aether_placement,
    stream: aether_stream,
    flags: aether_flags,
    dropped: *mut usize,
) -> aether_status {
    let name = "aether_domain_balance";
    // SAFETY: the conventions.
    guard(name, || unsafe {
        let domain = &mut input_mut(domain, "domain")?.0;
        let (batch, placement, order) = placing(name, domain, batch, placement, order(stream, flags))?;
        domain.balance(&mut batch.0, placement, order).map(|count| write_if_wanted(dropped, count))
    })
}

/// Appends a ghost of every periodic image of every sample, of any process, that lies within `distance` of this process's
/// brick along each axis. Their positions are shifted to that image, now and at each update. It is collective.
///
/// The ghosts get their positions and these `columns`, or all if that is null; the others are zeroed. The batch has no
/// ghosts yet, and its samples are in their brick, as after a redistribution. A ghost's label is its image: for each axis,
/// lowest first, 16 bits with a sign that count lengths of the box.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_make_ghosts(
    domain: *const aether_domain,
    batch: *mut aether_batch,
    positions: *const c_char,
    distance: f64,
    columns: *const *const c_char,
    count: usize,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_halo,
) -> aether_status {
    let name = "aether_domain_make_ghosts";
    // SAFETY: the conventions.
    guard(name, || unsafe {
        let domain = &input(domain, "domain")?.0;
        let arguments = || {
            writable(out)?;
            let names = chosen_columns(columns, count)?;
            Ok((input_mut(batch, "batch")?, text(positions, "")?, names, order(stream, flags)?))
        };
        let (batch, positions, names, order) = domain.group().admit(name, arguments())?;
        let halo = domain.ghosts(&mut batch.0, positions, distance, names.as_deref(), order)?;
        out.write(boxed(aether_halo(halo)));
        Ok(())
    })
}

/// Sorts the owned samples stably by the cells of `aether_domain_list_cells`, so that neighbours lie close in memory. Ghosts
/// come after them, and their halo no longer holds: sort before you make them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_sort_by_cell(
    domain: *const aether_domain,
    batch: *mut aether_batch,
    positions: *const c_char,
    distance: f64,
    stream: aether_stream,
    flags: aether_flags,
) -> aether_status {
    // SAFETY: the conventions.
    guard("aether_domain_sort_by_cell", || unsafe {
        let batch = &mut input_mut(batch, "batch")?.0;
        input(domain, "domain")?.0.sort_by_cell(batch, text(positions, "")?, distance, order(stream, flags)?)
    })
}

/// Lists the owned samples and the ghosts by cell, and moves none. Any two that are within `distance` of each other are in
/// the same cell or in adjacent ones, also if they are outside the brick. Its memory follows the samples, not the cells.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_domain_list_cells(
    domain: *const aether_domain,
    batch: *const aether_batch,
    positions: *const c_char,
    distance: f64,
    stream: aether_stream,
    flags: aether_flags,
    out: *mut *mut aether_cells,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_domain_list_cells", out, || {
            let batch = &input(batch, "batch")?.0;
            let cells =
                input(domain, "domain")?.0.cells(batch, text(positions, "")?, distance, order(stream, flags)?)?;
            Ok(boxed(aether_cells(cells)))
        })
    }
}

/// Frees the lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_cells_free(cells: *mut aether_cells) {
    // SAFETY: the conventions; the handle is given up.
    unsafe { free(cells) }
}

/// Describes the lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_cells_get_info(
    cells: *const aether_cells,
    out: *mut aether_cells_info,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_cells_get_info", out, || {
            let cells = &input(cells, "cells")?.0;
            Ok(aether_cells_info {
                counts: cells.counts(),
                keys: *cells.keys()?.raw(),
                members: *cells.members()?.raw(),
                starts: *cells.starts()?.raw(),
                shift: cells.shift(),
            })
        })
    }
}

/// Finds the samples around one, in the cells of a batch on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aether_cells_around(
    cells: *const aether_cells,
    sample: usize,
    out: *mut aether_surroundings,
) -> aether_status {
    // SAFETY: the conventions.
    unsafe {
        produce("aether_cells_around", out, || {
            let mut found = aether_surroundings { lists: 0, samples: [std::ptr::null(); _], counts: [0; _] };
            for row in input(cells, "cells")?.0.around(sample)? {
                found.samples[found.lists] = row.as_ptr();
                found.counts[found.lists] = row.len();
                found.lists += 1;
            }
            Ok(found)
        })
    }
}
