//! What the kernels that change a layout work on.

use super::lookahead::Progress;

/// A number of cells, and the bytes from one to the next on each side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub extent: usize,
    pub dst: isize,
    pub src: isize,
}

impl Axis {
    pub(crate) const ONCE: Self = Self { extent: 1, dst: 0, src: 0 };
}

/// A batch of matrices of cells, which are runs of any number of bytes. The columns follow the destination.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub columns: Axis,
    pub rows: Axis,
    pub batch: Axis,
    pub cell: usize,
}

impl Shape {
    pub(super) fn bytes(&self) -> usize {
        self.columns.extent * self.rows.extent * self.batch.extent * self.cell
    }
}

/// A shape at two addresses, where it is valid and does not overlap.
pub(super) struct Matrices {
    pub dst: *mut u8,
    pub src: *const u8,
    pub shape: Shape,
    pub progress: Progress,
}
