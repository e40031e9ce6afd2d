//! Data that lives on several devices: split into parts, or replicated.

mod partition;
mod partitioned;
mod replicas;
mod retired;
mod transport;

pub use partition::Partition;
pub(crate) use partitioned::{Direction, check_part_count};
pub use partitioned::{PartitionedArray, Schedule};
pub use replicas::ReplicaSet;
pub use transport::{StreamTransport, Transport};
