//! What a group needs of MPI, or of whatever stands in for it.

use crate::error::Result;

/// Stands for a request: a send, a receive or a barrier that has been started. Its meaning is the communicator's own.
pub type Ticket = u64;

/// Messages between the processes of a [`Group`](super::Group). Each method is one MPI call.
///
/// Only the group may send and receive with it. Tags are below 32768.
///
/// # Safety
/// - A send only reads. A receive writes no more than it was given room for, and reports what it wrote. No memory is
///   used after its request has completed or failed.
/// - A broadcast only reads the root's bytes. If it succeeds on another process, it has written all of that one's, and
///   no more. It does not use them after it has returned.
/// - Bytes that are to be written may be uninitialised, and are not read before.
pub unsafe trait Communicator: Send + Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Whether it takes pointers to GPU memory. If so, that GPU's primary context is current in the calls.
    fn is_cuda_aware(&self) -> bool {
        false
    }

    /// The most bytes in one message, the same on all processes. Longer ones go in pieces.
    fn largest_message(&self) -> usize {
        1 << 30
    }

    /// Starts a send, possibly to this process. Messages with one sender, receiver and tag arrive in order. A
    /// `confirmed` one completes only when its receive has been started.
    ///
    /// # Safety
    /// The bytes stay valid and unchanged until the request has completed.
    unsafe fn send(&self, to: usize, tag: u16, data: *const u8, bytes: usize, confirmed: bool) -> Result<Ticket>;

    /// Starts to receive a message of at most `bytes`.
    ///
    /// # Safety
    /// The bytes stay valid and unused until the request has completed.
    unsafe fn receive(&self, from: usize, tag: u16, data: *mut u8, bytes: usize) -> Result<Ticket>;

    /// The sender of a message with this tag that no receive has been started for, if there is one. It does not wait.
    fn probe(&self, tag: u16) -> Result<Option<usize>>;

    /// Starts a barrier, which completes when all processes have started it.
    fn barrier(&self) -> Result<Ticket>;

    /// If the request has completed, ends it and returns the bytes that a receive got; for other requests, any number.
    /// With `wait`, it waits for that.
    ///
    /// # Safety
    /// The request is this communicator's, and has not been ended.
    unsafe fn complete(&self, request: Ticket, wait: bool) -> Result<Option<usize>>;

    /// Replaces each value by its maximum over all processes.
    fn maximum(&self, values: &mut [i64]) -> Result;

    /// The sum of the values of this process and of all lower ranks.
    fn running_sum(&self, value: i64) -> Result<i64>;

    /// Copies the root's bytes to all other processes.
    ///
    /// # Safety
    /// The bytes are valid, and nothing else uses them during the call.
    unsafe fn broadcast(&self, root: usize, data: *mut u8, bytes: usize) -> Result;
}
