use std::any::Any;
use std::ops::Range;

use super::block::{BackendId, Block, Space};
use super::fence::{Access, Moment, Moments, Timeline};
use crate::{Error, Result};

/// The bytes of one operand, and how the operation uses them.
///
/// An asynchronous backend queues an operation behind the [`conflicts`](Self::conflicts) of each
/// operand, and then [`mark`](Self::mark)s each. A region only describes memory: the right to touch
/// it comes from the borrow of the slice that it was taken from.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(super) address: u64,
    pub(super) bytes: usize,
    pub(super) access: Access,
    pub(super) block: Option<&'a Block>,
}

impl<'a> Region<'a> {
    /// The address of the first byte.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// The size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Where the memory lies.
    pub fn space(&self) -> Space {
        self.block.map_or(Space::Host, Block::space)
    }

    /// Whether this is a plain Rust slice, with which an operation must be done before it returns.
    pub fn is_borrowed(&self) -> bool {
        self.block.is_none()
    }

    /// Whether the memory is wiped when it is freed, as scratch memory derived from it should be.
    pub fn is_secret(&self) -> bool {
        self.block.is_some_and(Block::wipes_on_drop)
    }

    /// What the block was given in [`Block::owned_by`].
    pub fn owner(&self) -> Option<&'a (dyn Any + Send + Sync)> {
        self.block?.owner()
    }

    /// Checks that the memory is the host's or one of `backends`'.
    ///
    /// # Errors
    ///
    /// It belongs to another backend.
    pub fn check_owner(&self, operation: &str, backends: &[BackendId]) -> Result<()> {
        match self.space() {
            Space::Cpu(id) | Space::Device(id) if !backends.contains(&id) => {
                Err(Error::invalid(format!(
                    "{operation}: a buffer belongs to another backend; copy it to this one first"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The unfinished work, other than that on `timeline`, that this use must wait for.
    pub fn conflicts(&self, timeline: &dyn Timeline) -> impl Iterator<Item = Moment> + use<> {
        self.moments(Some(timeline)).0.into_iter()
    }

    /// Blocks the calling thread until no queued work conflicts with this use.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn wait(&self) -> Result<()> {
        self.moments(None).wait()
    }

    /// Notes that the work at `moment` uses the region.
    ///
    /// # Safety
    ///
    /// That work must be ordered after all of the region's conflicts, since it replaces them. The
    /// moment's [`Timeline`] must not report it as finished while it can still touch the memory.
    pub unsafe fn mark(&self, moment: &Moment) {
        if let Some(block) = self.block {
            block.fence.lock().mark(moment, self.range(), self.access);
        }
    }

    fn moments(&self, except: Option<&dyn Timeline>) -> Moments {
        self.block.map_or_else(Moments::default, |block| {
            block.fence.lock().conflicts(&self.range(), self.access, except)
        })
    }

    fn range(&self) -> Range<u64> {
        self.address..self.address + self.bytes as u64
    }
}
