//! Opens a file, ours or another program's, and lists what its groups hold.
//!
//! Every process opens it by itself, with a serial or a parallel HDF5 alike. So no call of HDF5's is collective, and a
//! failure on one process leaves no other waiting in it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::path::{Path, PathBuf};

use super::format::{
    Attribute, CHECKSUM_NAME, DTYPE_NAME, RESERVED_PREFIX, VERSION, VERSION_NAME, Value, group_path, item_of,
    member_path,
};
use super::hdf5::{Access, Entry, File, Hdf5};
use super::table::{AETHER_HDF5_GROUP, Object};
use crate::dtype::DType;
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::group::Group;
use crate::storage::Item;

/// A dataset that a batch can hold.
pub(crate) struct StoredColumn {
    pub name: CString,
    pub item: Item,
    pub samples: usize,
    pub(super) path: String,
    pub(super) object: Object,
    pub(super) checksum: Option<u32>,
}

/// Of one group.
#[derive(Default)]
pub(crate) struct Contents {
    pub columns: Vec<StoredColumn>,
    pub groups: Vec<CString>,
    /// Without our own.
    pub attributes: Vec<Attribute>,
    /// The other members, and why each is no column.
    others: BTreeMap<String, String>,
}

pub(crate) struct Checkpoint {
    pub(super) file: File,
    pub(super) group: Group,
    pub(super) path: PathBuf,
    /// By the path of each group that has been listed.
    pub(super) listed: BTreeMap<String, Contents>,
}

impl StoredColumn {
    /// The kind of the error is `Unsupported` if the member is sound, but no column.
    fn new(file: &File, group: &str, entry: &Entry) -> Result<Self> {
        let no_column = || error!(Unsupported, "it is not an array of numbers with 1 to 8 modes");
        let (&samples, extents) = entry.object.extents().split_first().ok_or_else(no_column)?;
        let path = member_path(group, &entry.name);
        let attributes = Attribute::all_of(file, &path)?;
        let as_dtype =
            |[code, bits, lanes]: [u32; 3]| DType { code: code as u8, bits: bits as u8, lanes: lanes as u16 };
        let item = item_of(&entry.object, extents, Attribute::find(&attributes, DTYPE_NAME)?.map(as_dtype))?;
        item.view_dtype()?;
        Ok(Self {
            name: CString::new(entry.name.as_str()).unwrap_or_default(),
            item,
            samples: samples as usize,
            path,
            object: entry.object,
            checksum: Attribute::find(&attributes, CHECKSUM_NAME)?.map(|[checksum]| checksum),
        })
    }

    pub(super) fn name(&self) -> &str {
        self.name.to_str().unwrap_or_default()
    }
}

impl Contents {
    fn read(file: &File, path: &str) -> Result<Self> {
        let mut contents = Self::default();
        for entry in file.members(path)? {
            if entry.object.kind == AETHER_HDF5_GROUP {
                contents.groups.push(CString::new(entry.name).unwrap_or_default());
                continue;
            }
            match StoredColumn::new(file, path, &entry) {
                Ok(column) => contents.columns.push(column),
                Err(error) if error.kind() == ErrorKind::File => return Err(error.about("dataset", &entry.name)),
                Err(error) => _ = contents.others.insert(entry.name, error.cause().into()),
            }
        }
        contents.attributes = Attribute::all_of(file, path)?;
        contents.attributes.retain(|attribute| !attribute.name().starts_with(RESERVED_PREFIX));
        Ok(contents)
    }

    pub(super) fn column(&self, name: &str) -> Result<&StoredColumn> {
        self.columns.iter().find(|column| column.name() == name).ok_or_else(|| match self.others.get(name) {
            Some(reason) => error!(File, "{name:?} is no column: {reason}"),
            None => {
                let names: Vec<_> = self.columns.iter().map(StoredColumn::name).collect();
                error!(File, "there is no column {name:?}, only {names:?}")
            }
        })
    }
}

/// HDF5 says only that a component of a path is not found. This finds which, and what there is instead.
fn find_missing_group(file: &File, path: &str) -> Option<Error> {
    let mut parent = String::from("/");
    for step in path.split('/').filter(|step| !step.is_empty()) {
        let members = file.members(&parent).ok()?;
        let groups = members.iter().filter(|entry| entry.object.kind == AETHER_HDF5_GROUP);
        let names: Vec<_> = groups.map(|entry| entry.name.as_str()).collect();
        if !names.contains(&step) {
            return Some(error!(File, "there is no group {step:?} in {parent:?}, only {names:?}"));
        }
        parent = member_path(&parent, step);
    }
    None
}

impl Checkpoint {
    /// It is collective.
    pub(crate) fn open(hdf5: Hdf5, group: &Group, path: &Path) -> Result<Self> {
        const OPERATION: &str = "Checkpoint::open";
        let open = || {
            ensure!(std::fs::metadata(path).map_err(Error::of_io)?.is_file(), File, "it is not a regular file");
            let file = hdf5.open(path, Access::Read)?;
            if let Some([version]) = Attribute::find(&Attribute::all_of(&file, "/")?, VERSION_NAME)? {
                let is_known = version <= VERSION;
                ensure!(is_known, File, "its format version, {version}, is newer than this library's, {VERSION}");
            }
            Ok(file)
        };
        let same_path = group.agree_about(OPERATION, "the path", path, Ok(()));
        let file = same_path.and_then(|()| group.agree(OPERATION, open())).map_err(|error| error.about_file(path))?;
        Ok(Self { file, group: group.clone(), path: path.into(), listed: BTreeMap::new() })
    }

    pub(crate) fn group(&self) -> &Group {
        &self.group
    }

    /// Returns the group's key in `listed`.
    pub(super) fn list(&mut self, location: &str) -> Result<String> {
        let path = group_path(location);
        if !self.listed.contains_key(&path) {
            let explain = |error: Error| find_missing_group(&self.file, &path).unwrap_or(error.about("group", &path));
            let contents = Contents::read(&self.file, &path).map_err(explain)?;
            self.listed.insert(path.clone(), contents);
        }
        Ok(path)
    }

    /// What its names and values point to stays where it is for as long as the file is open.
    pub(crate) fn contents(&mut self, location: &str) -> Result<&Contents> {
        let path = self.list(location).map_err(|error| error.about_file(&self.path))?;
        Ok(&self.listed[&path])
    }

    /// Calls `read` with the value of an attribute.
    pub(crate) fn with_attribute<T>(
        &mut self,
        location: &str,
        name: &str,
        read: impl FnOnce(&Value) -> Result<T>,
    ) -> Result<T> {
        let attributes = &self.contents(location)?.attributes;
        let outcome = match attributes.iter().find(|attribute| attribute.name() == name) {
            Some(attribute) => read(&attribute.value).map_err(|error| error.about("attribute", name)),
            None => {
                let names: Vec<_> = attributes.iter().map(Attribute::name).collect();
                Err(error!(File, "there is no attribute {name:?} of numbers or one string, only {names:?}"))
            }
        };
        outcome.map_err(|error| error.about("group", &group_path(location)).about_file(&self.path))
    }
}
