//! Errors: a kind for programs and a message for people.

use std::fmt;
use std::path::Path;

/// The result of a fallible call.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// What went wrong, in terms that a program can act on. The values are the C status codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is malformed, out of range, or does not agree with another.
    InvalidArgument = 1,
    /// A size or an offset does not fit its type.
    Overflow = 2,
    /// Host or device memory ran out.
    OutOfMemory = 3,
    /// A well-formed dtype, device or combination that this call does not handle.
    Unsupported = 4,
    /// A write to memory that is not known to be writable.
    ReadOnly = 5,
    /// The call needs a CUDA driver and a GPU, and cannot have them.
    NoCuda = 6,
    /// The CUDA driver reported a failure.
    Cuda = 7,
    /// The caller's transport reported a failure.
    Transport = 8,
    /// A fault in this library.
    Internal = 9,
    /// A file cannot be read or written, is damaged, or lacks what was asked for.
    File = 10,
}

impl ErrorKind {
    /// The kind with this number, as another process has sent it.
    pub(crate) fn from_code(code: u8) -> Self {
        use ErrorKind::*;
        let kinds = [InvalidArgument, Overflow, OutOfMemory, Unsupported, ReadOnly, NoCuda, Cuda, Transport, File];
        kinds.into_iter().find(|&kind| kind as u8 == code).unwrap_or(Internal)
    }
}

/// A failed call. It prints as `<operation> failed on <place>, size=<bytes> bytes (<cause>)`.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct Error(Box<Report>);

/// This is what `unwrap` and a failing `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

struct Report {
    kind: ErrorKind,
    cause: String,
    /// The part before the cause; the innermost operation that knows it writes it.
    site: Option<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site {
            None => f.write_str(&self.cause),
            Some(site) if self.cause.is_empty() => f.write_str(site),
            Some(site) => write!(f, "{site} ({})", self.cause),
        }
    }
}

impl Error {
    /// Makes an error, for example to return from a [`Transport`](crate::Transport).
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Report { kind, cause: cause.to_string(), site: None }))
    }

    #[cold]
    pub(crate) fn of_io(error: std::io::Error) -> Self {
        Self::new(ErrorKind::File, error)
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The reason alone, without the operation and the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Says which field or column the cause is about.
    #[cold]
    pub(crate) fn about(mut self, what: &str, name: &str) -> Self {
        self.0.cause = format!("{what} {name:?}: {}", self.0.cause);
        self
    }

    /// Says which file the cause is about.
    #[cold]
    pub(crate) fn about_file(self, path: &Path) -> Self {
        self.about("file", &path.to_string_lossy())
    }

    /// Names the operation, unless an inner one has been named.
    #[cold]
    pub(crate) fn during(mut self, operation: &str) -> Self {
        self.0.site.get_or_insert_with(|| format!("{operation} failed"));
        self
    }

    /// Names the operation and where it ran, unless an inner one has been named.
    #[cold]
    pub(crate) fn on(mut self, operation: &str, place: impl fmt::Display) -> Self {
        self.0.site.get_or_insert_with(|| format!("{operation} failed on {place}"));
        self
    }

    /// Like [`Self::on`], with the number of bytes involved.
    #[cold]
    pub(crate) fn sized(self, operation: &str, place: impl fmt::Display, bytes: usize) -> Self {
        self.on(operation, format_args!("{place}, size={bytes} bytes"))
    }
}

/// Builds an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($cause:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($cause)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($($error)+));
        }
    };
}

/// Like [`ensure`], on a path whose whole cost is overhead. The message gets copies of its values, and only on failure;
/// references to them would keep them out of registers.
macro_rules! ensure_hot {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error::out_of_line(move || $crate::error::error!($($error)+)));
        }
    };
}

#[cold]
#[inline(never)]
pub(crate) fn out_of_line(make: impl FnOnce() -> Error) -> Error {
    make()
}

pub(crate) use {ensure, ensure_hot, error};

/// The product of `factors`, which must be addressable with a signed offset.
pub(crate) fn checked_size(factors: &[usize]) -> Result<usize> {
    if factors.contains(&0) {
        return Ok(0);
    }
    factors
        .iter()
        .try_fold(1usize, |size, &factor| size.checked_mul(factor))
        .filter(|&size| isize::try_from(size).is_ok())
        .ok_or_else(|| error!(Overflow, "the product of {} overflows the address space", Tuple(factors)))
}

/// Prints numbers as `()`, `(7,)` or `(5, 2)`.
pub(crate) struct Tuple<'a, T>(pub &'a [T]);

impl<T: fmt::Display> fmt::Display for Tuple<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> = self.0.iter().map(T::to_string).collect();
        write!(f, "({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
    }
}
