//! The range of a list of indices, keys or offsets, and how a value outside it becomes an error, also from a kernel.

use crate::error::{Error, Result, error};

/// The range that the values of one list must lie in.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    pub extent: usize,
    pub wide: bool,
    pub signed: bool,
    pub role: Role,
}

/// What the values of a list are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Index,
    Key,
    /// They must also never fall. The extent is one more than the number of terms.
    Offset,
}

impl Bound {
    /// A value is in range if its bits, read as unsigned, are below this.
    pub(crate) fn limit(self) -> u64 {
        let narrow_signed = self.signed && !self.wide;
        (self.extent as u64).min(if narrow_signed { 1 << 31 } else { u64::MAX })
    }

    /// What a kernel notes beside a bad value. It is never 0.
    pub(crate) fn tag(self) -> u64 {
        (self.extent as u64) << 4 | u64::from(self.wide) << 3 | u64::from(self.signed) << 2 | (self.role as u64 + 1)
    }

    fn from_tag(tag: u64) -> Self {
        let role = match tag & 3 {
            1 => Role::Index,
            2 => Role::Key,
            _ => Role::Offset,
        };
        Self { extent: (tag >> 4) as usize, wide: tag & 8 != 0, signed: tag & 4 != 0, role }
    }

    #[cold]
    pub(crate) fn refuse(self, bits: u64) -> Error {
        let value = match (self.signed, self.wide) {
            (true, true) => i128::from(bits as i64),
            (true, false) => i128::from(bits as i32),
            (false, _) => i128::from(bits),
        };
        match self.role {
            Role::Index => error!(InvalidArgument, "index {value} is out of range for extent {}", self.extent),
            Role::Key => error!(InvalidArgument, "key {value} is out of range for {} bins", self.extent),
            Role::Offset if bits < self.limit() => {
                error!(InvalidArgument, "offset {value} is less than the one before it")
            }
            Role::Offset => error!(InvalidArgument, "offset {value} is out of range for extent {}", self.extent - 1),
        }
    }
}

/// What a kernel notes: a bad value's bits and its bound's tag, or zeroes.
pub(crate) type Fault = [u64; 2];

pub(crate) fn report([bits, tag]: Fault) -> Result {
    if tag == 0 { Ok(()) } else { Err(Bound::from_tag(tag).refuse(bits)) }
}
