//! The CRC-32 of a dataset, from those of its parts. It does not depend on how the dataset was cut.

use crc32fast::Hasher;

use crate::error::Result;
use crate::group::Group;

/// Of one process's rows.
#[derive(Default)]
pub(super) struct Checksum {
    hasher: Hasher,
    bytes: usize,
}

impl Checksum {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.bytes += bytes.len();
    }

    /// That of the rows of all processes, by rank. It is collective.
    pub(super) fn joined(self, group: &Group) -> Result<u32> {
        let checksums = group.gather_counts(self.hasher.finalize() as usize)?;
        let lengths = group.gather_counts(self.bytes)?;
        let mut whole = Hasher::new();
        for (checksum, length) in checksums.into_iter().zip(lengths) {
            whole.combine(&Hasher::new_with_initial_len(checksum as u32, length as u64));
        }
        Ok(whole.finalize())
    }
}
