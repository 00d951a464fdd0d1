//! The queues behind streams, and the ways in which memory is copied through them.

mod copy;
mod queue;
mod rows;
mod set;
mod staging;

pub(crate) use copy::{clear, copy, copy_pieces, is_on_device};
pub(crate) use queue::Queue;
pub(crate) use rows::Rows;
pub(crate) use set::{Lease, Queues};
pub(crate) use staging::Staging;
