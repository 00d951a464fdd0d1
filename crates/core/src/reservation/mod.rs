//! How a job, such as a proof, gets all of its memory before it starts.
//!
//! A dry run on a [`Recorder`] gives the job's [`Blueprint`], which has a place in one block for each
//! of its buffers. The job waits for that block in an [`Admission`], and then allocates from it as an
//! [`Arena`]. So a job that has started never runs out, and its buffers never inherit another job's
//! queued work.

mod admission;
mod arena;
mod blueprint;

pub use admission::{Admission, Applicant, Turn};
pub use arena::Arena;
pub use blueprint::{Blueprint, JobOptions, Recorder};
