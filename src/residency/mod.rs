//! Data that lives on several devices: split into parts, or replicated.

mod partition;
mod partitioned;
mod replicas;
mod retired;
mod transport;

pub use partition::Partition;
pub use partitioned::{PartitionedArray, Schedule};
pub(crate) use partitioned::{Spreading, check_part_count};
pub use replicas::ReplicaSet;
pub use transport::{StreamTransport, Transport};
