//! All of a file but its samples: the groups, the attributes, and room for each dataset. One process writes it.
//!
//! HDF5 writes its own structures whenever it opens or closes a file for writing. If that fails, version 1.10 is left in a
//! state in which it crashes at the program's exit. So before each such step, a save tries whether the disk has the room.

use std::collections::BTreeSet;

use super::draft::Draft;
use super::format::{
    Attribute, CHECKSUM_NAME, DTYPE_NAME, VERSION, VERSION_NAME, Value, check_column_name, group_path, member_path,
    object_of,
};
use super::hdf5::{Access, File, Hdf5};
use super::table::{AETHER_HDF5_BYTES, AETHER_HDF5_GROUP, Object};
use crate::batch::Batch;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::record::check_names;
use crate::storage::Item;

/// What one HDF5 group is to hold.
pub(crate) struct Section<'a> {
    pub location: &'a str,
    pub batch: Option<&'a Batch>,
    pub attributes: Vec<Attribute>,
}

/// A column, and its place in the file.
pub(super) struct Dataset<'a> {
    pub batch: &'a Batch,
    pub column: usize,
    pub path: String,
    pub object: Object,
    /// The row of this process's first sample.
    pub first_row: usize,
}

impl<'a> Dataset<'a> {
    pub(super) fn new(location: &str, batch: &'a Batch, column: usize, first_row: usize, rows: usize) -> Self {
        let item = &batch.columns[column].item;
        let object = object_of(item, &[&[rows], item.extents()].concat());
        Self {
            batch,
            column,
            path: member_path(&group_path(location), batch.columns[column].name()),
            object,
            first_row,
        }
    }

    pub(super) fn item(&self) -> Item {
        self.batch.columns[self.column].item
    }

    /// Those of all processes.
    pub(super) fn rows(&self) -> usize {
        self.object.shape[0] as usize
    }

    fn add_to(&self, file: &File) -> Result {
        file.add(&self.path, &self.object)?;
        // It is overwritten in place, which needs no further room on the disk.
        Value::of(&[0u32], &[])?.store(file, &self.path, CHECKSUM_NAME)?;
        let Item { dtype: DType { code, bits, lanes }, opaque_size, .. } = self.item();
        if self.object.kind == AETHER_HDF5_BYTES && opaque_size == 0 {
            Value::of(&[code.into(), bits.into(), lanes], &[3])?.store(file, &self.path, DTYPE_NAME)?;
        }
        Ok(())
    }
}

pub(super) fn check(sections: &[Section<'_>]) -> Result {
    let paths: Vec<_> = sections.iter().map(|section| group_path(section.location)).collect();
    check_names(paths.iter().map(String::as_str))?;
    for section in sections {
        Attribute::check_all(&section.attributes)?;
        section.batch.iter().flat_map(|batch| batch.columns()).try_for_each(|(name, _)| check_column_name(name))?;
    }
    Ok(())
}

/// The sections' groups and those that they lie in, without the root. Each comes after its parent.
fn groups_of(sections: &[Section<'_>]) -> BTreeSet<String> {
    let mut groups = BTreeSet::new();
    for section in sections {
        let mut path = group_path(section.location);
        while let Some(slash) = path.rfind('/').filter(|_| path != "/") {
            groups.insert(path.clone());
            path.truncate(slash);
        }
    }
    groups
}

/// More than the outline takes on the disk.
pub(super) fn size_bound(sections: &[Section<'_>], datasets: &[Dataset<'_>]) -> usize {
    // An object's header, with its share of the indices and of the blocks that are partly used.
    const OBJECT_BYTES: usize = 8192;
    let groups = groups_of(sections);
    let names = groups.iter().chain(datasets.iter().map(|dataset| &dataset.path)).map(String::len);
    let attributes = sections.iter().flat_map(|section| &section.attributes);
    let values = attributes.map(|attribute| attribute.name().len() + attribute.value.bytes().len());
    names.chain(values).fold(OBJECT_BYTES, |sum, bytes| sum + 2 * bytes + OBJECT_BYTES)
}

pub(super) fn write(hdf5: Hdf5, draft: &Draft, sections: &[Section<'_>], datasets: &[Dataset<'_>]) -> Result {
    let own_bytes = size_bound(sections, datasets);
    let sample_bytes: usize = datasets.iter().map(|dataset| dataset.rows() * dataset.item().size()).sum();
    draft.check_room(own_bytes).map_err(Error::of_io)?;
    draft.check_size(own_bytes + sample_bytes).map_err(Error::of_io)?;

    let file = hdf5.create(&draft.path)?;
    Value::of(&[VERSION], &[])?.store(&file, "/", VERSION_NAME)?;
    for path in &groups_of(sections) {
        let group = Object { kind: AETHER_HDF5_GROUP, ..Object::default() };
        file.add(path, &group).map_err(|error| error.about("group", path))?;
    }
    for section in sections {
        let path = group_path(section.location);
        section.attributes.iter().try_for_each(|attribute| attribute.value.store(&file, &path, attribute.name()))?;
    }
    for dataset in datasets {
        dataset.add_to(&file).map_err(|error| error.about("dataset", &dataset.path))?;
    }
    file.close()?;
    draft.reserve().map_err(Error::of_io)
}

pub(super) fn write_checksums(hdf5: Hdf5, draft: &Draft, datasets: &[Dataset<'_>], checksums: &[u32]) -> Result {
    let file = hdf5.open(&draft.path, Access::Write)?;
    for (dataset, &checksum) in datasets.iter().zip(checksums) {
        Value::of(&[checksum], &[])?.store(&file, &dataset.path, CHECKSUM_NAME)?;
    }
    file.close()
}
