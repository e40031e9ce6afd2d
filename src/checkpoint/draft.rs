//! The safe replacement of a file.
//!
//! A save writes a *draft* beside the file, and renames it once it is on the disk. Each draft has a name of its own, so
//! two saves never mix their bytes. A save that is killed leaves its draft, so each first removes the older drafts of its
//! file. If one of those was still being written, its save fails.

use std::fs::{self, File, OpenOptions, Permissions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

const OWNER_READS_AND_WRITES: u32 = 0o600;
/// Linux follows no more.
const MOST_LINKS: usize = 40;

/// Dropping it removes it.
pub(super) struct Draft {
    /// It is absolute.
    pub path: PathBuf,
    file: File,
    folder: PathBuf,
    target: PathBuf,
    /// Those of the file that it replaces.
    permissions: Option<Permissions>,
}

/// A symbolic link stays, and the file that it leads to is replaced, or made.
fn followed(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path.pop();
        path.push(next);
    }
    Ok(path)
}

/// Refuses what a write in place could not replace either, although a rename would.
fn replaceable(target: &Path) -> io::Result<Option<fs::Metadata>> {
    let old = match fs::metadata(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        outcome => outcome?,
    };
    if !old.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    OpenOptions::new().write(true).open(target)?;
    Ok(Some(old))
}

impl Draft {
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        let target = followed(path)?;
        let old = replaceable(&target)?;
        let (folder, name) =
            target.parent().zip(target.file_name()).ok_or_else(|| io::Error::other("it has no name"))?;

        // A hash, since the name itself may be as long as a name can be.
        let prefix = format!(".aether-draft-{:016x}-", BuildHasherDefault::<DefaultHasher>::new().hash_one(name));
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
                _ = fs::remove_file(entry.path());
            }
        }
        let path = folder.join(format!("{prefix}{:016x}", RandomState::new().hash_one(std::process::id())));

        // Until it has the old file's permissions, nobody else may read it.
        let mode = if old.is_some() { OWNER_READS_AND_WRITES } else { 0o666 };
        let created = OpenOptions::new().write(true).create_new(true).mode(mode).open(&path);
        let file = created.map_err(|error| io::Error::other(format!("no draft can be made in its folder: {error}")))?;
        if let Some(old) = &old {
            _ = fchown(&file, Some(old.uid()), None);
            _ = fchown(&file, None, Some(old.gid()));
        }
        Ok(Self { path, file, folder: folder.into(), permissions: old.map(|old| old.permissions()), target })
    }

    /// Fails if a file may not be this large. It takes no room.
    pub(super) fn check_size(&self, bytes: usize) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        self.file.set_len(bytes as u64)?;
        self.file.set_len(length)
    }

    /// Fails unless the disk has room for so many more bytes, which it takes and gives back.
    pub(super) fn check_room(&self, bytes: usize) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        // SAFETY: the descriptor is open.
        match unsafe { libc::posix_fallocate(self.file.as_raw_fd(), length as libc::off_t, bytes as libc::off_t) } {
            0 => self.file.sync_data().and_then(|()| self.file.set_len(length)),
            errno => Err(io::Error::from_raw_os_error(errno)),
        }
    }

    /// Sets room aside for all that the file spans, so that a full disk is met at once. Not every file system can.
    pub(super) fn reserve(&self) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        // SAFETY: the descriptor is open.
        if unsafe { libc::fallocate(self.file.as_raw_fd(), 0, 0, length as libc::off_t) } == 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        let is_harmless = matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Interrupted);
        if is_harmless { Ok(()) } else { Err(error) }
    }

    /// Gives its room back, although it is still open.
    pub(super) fn abandon(&self) {
        _ = self.file.set_len(0);
    }

    pub(super) fn replace_target(mut self) -> io::Result<()> {
        if let Some(permissions) = self.permissions.take() {
            self.file.set_permissions(permissions)?;
        }
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        // The rename is the folder's data. Some file systems refuse to sync a folder, and need not.
        match File::open(&self.folder).and_then(|folder| folder.sync_all()) {
            Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
            outcome => outcome
                .map_err(|error| io::Error::other(format!("it is in place, but may not be on the disk: {error}"))),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Has the system start to write what it holds of a file, so that the disk works while the rest is packed.
pub(super) fn start_writing_back(file: &File) {
    // SAFETY: the descriptor is open. It is only a hint: the sync at the end reports a failure.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}
