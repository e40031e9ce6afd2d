//! Gives all processes the same verdict on a step of a collective call.
//!
//! It takes one reduction of three numbers. The first finds the lowest rank that failed, which then broadcasts its
//! error. The others are a hash of what must be the same everywhere, and its complement: their maxima are still each
//! other's complement only if all processes had the same hash.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::Group;
use crate::error::{Error, ErrorKind, Result, error};

/// An error as it is sent: its kind, then the operation and the cause on a line each as far as they fit, then zeroes.
pub(super) const REPORT_BYTES: usize = 512;

impl Group {
    /// Returns this process's outcome if all succeeded, and otherwise the error of the lowest rank that failed.
    pub(crate) fn agree<T>(&self, operation: &str, outcome: Result<T>) -> Result<T> {
        self.agree_on(operation, (), outcome)
    }

    /// Like [`Self::agree`]. It also fails if the operation or the facts differ between processes.
    pub(crate) fn agree_on<T>(&self, operation: &str, facts: impl Hash, outcome: Result<T>) -> Result<T> {
        self.agree_about(operation, "a size, a shape, a dtype or a rank, on the columns", facts, outcome)
    }

    /// Like [`Self::agree_on`], where `subject` says in the error what the facts are.
    pub(crate) fn agree_about<T>(
        &self,
        operation: &str,
        subject: &str,
        facts: impl Hash,
        outcome: Result<T>,
    ) -> Result<T> {
        let mut hasher = DefaultHasher::new();
        operation.hash(&mut hasher);
        facts.hash(&mut hasher);
        let hash = hasher.finish() as i64;
        let ranks_from_here = if outcome.is_err() { self.size() - self.rank() } else { 0 };

        let mut maxima = [ranks_from_here as i64, hash, !hash];
        self.communicator().maximum(&mut maxima).map_err(|error| error.during(operation))?;
        let [ranks_from_failure, highest_hash, highest_complement] = maxima;
        if ranks_from_failure > 0 {
            let rank = self.size() - ranks_from_failure as usize;
            return Err(self.spread(rank, operation, outcome.err()));
        }
        if highest_hash != !highest_complement {
            return Err(
                error!(InvalidArgument, "the processes disagree on {subject}, or on the call").during(operation)
            );
        }
        outcome
    }

    /// Takes this process's part in a collective call whose arguments it could not even read. Every such call starts by
    /// agreeing, so the others get the error and return.
    pub(crate) fn admit<T>(&self, operation: &str, arguments: Result<T>) -> Result<T> {
        if arguments.is_ok() { arguments } else { self.agree(operation, arguments) }
    }

    /// The error of the process `rank`.
    fn spread(&self, rank: usize, operation: &str, own: Option<Error>) -> Error {
        let mut report = [0; REPORT_BYTES];
        if let Some(error) = own {
            let text = format!("{operation}\n{}", error.cause());
            let length = text.len().min(REPORT_BYTES - 1);
            report[0] = error.kind() as u8;
            report[1..][..length].copy_from_slice(&text.as_bytes()[..length]);
        }
        // SAFETY: the report is a live local.
        if let Err(error) = unsafe { self.communicator().broadcast(rank, report.as_mut_ptr(), REPORT_BYTES) } {
            return error;
        }
        let text = String::from_utf8_lossy(&report[1..]);
        let (operation, cause) = text.trim_end_matches('\0').split_once('\n').unwrap_or_default();
        Error::new(ErrorKind::from_code(report[0]), cause).on(operation, format_args!("rank {rank}"))
    }

    /// Each process's count, where those that do not know it pass 0.
    pub(super) fn share_counts(&self, counts: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let mut counts: Vec<i64> = counts.map(|count| count as i64).collect();
        self.communicator().maximum(&mut counts)?;
        Ok(counts.into_iter().map(|count| count as usize).collect())
    }

    /// Each process's count, from each one's own.
    pub(crate) fn gather_counts(&self, own: usize) -> Result<Vec<usize>> {
        self.share_counts((0..self.size()).map(|rank| if rank == self.rank() { own } else { 0 }))
    }
}
