//! The range of a list of indices or keys, and how a value outside it becomes an error, also from a kernel.

use crate::error::{Error, Result, error};

/// The range that the values of one list must lie in.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub extent: usize,
    pub wide: bool,
    pub signed: bool,
    pub of_keys: bool,
}

impl Bound {
    /// A value is in range if its bits, read as unsigned, are below this.
    pub(crate) fn limit(self) -> u64 {
        let narrow_signed = self.signed && !self.wide;
        (self.extent as u64).min(if narrow_signed { 1 << 31 } else { u64::MAX })
    }

    /// What a kernel notes beside a bad value. It is never 0.
    pub(crate) fn tag(self) -> u64 {
        (self.extent as u64) << 4
            | u64::from(self.wide) << 3
            | u64::from(self.signed) << 2
            | u64::from(self.of_keys) << 1
            | 1
    }

    fn from_tag(tag: u64) -> Self {
        Self { extent: (tag >> 4) as usize, wide: tag & 8 != 0, signed: tag & 4 != 0, of_keys: tag & 2 != 0 }
    }

    #[cold]
    pub(crate) fn refuse(self, bits: u64) -> Error {
        let value = match (self.signed, self.wide) {
            (true, true) => i128::from(bits as i64),
            (true, false) => i128::from(bits as i32),
            (false, _) => i128::from(bits),
        };
        match self.of_keys {
            true => error!(InvalidArgument, "key {value} is out of range for {} bins", self.extent),
            false => error!(InvalidArgument, "index {value} is out of range for extent {}", self.extent),
        }
    }
}

/// What a kernel notes: a bad value's bits and its bound's tag, or zeroes.
pub(crate) type Fault = [u64; 2];

pub(crate) fn report([bits, tag]: Fault) -> Result {
    if tag == 0 { Ok(()) } else { Err(Bound::from_tag(tag).refuse(bits)) }
}
