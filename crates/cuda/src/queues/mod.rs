//! The queues behind streams, and the ways in which memory is copied through them.

mod copy;
mod crew;
mod mailbox;
mod queue;
mod rows;
mod set;
mod staging;

pub(crate) use copy::{Lines, clear, copy, copy_lines, copy_pieces, is_on_device};
pub(crate) use crew::Crew;
pub(crate) use queue::Queue;
pub(crate) use rows::Rows;
pub(crate) use set::{Lease, Queues};
pub(crate) use staging::Staging;
