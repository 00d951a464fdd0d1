//! The ranges of device memory that may be accessed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::fault::{Checked, Fault, FaultKind};
use crate::order::OpId;

/// A whole allocation, a live block of an annotated one, or a module's variable.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    pub start: u64,
    pub end: u64,
    /// The base address of the allocation around it.
    pub allocation: u64,
    pub device: usize,
    /// The driver's memory pool that it came from.
    pub pool: Option<usize>,
    /// Writes by earlier operations were those of a previous owner.
    pub born: OpId,
    /// The stream-ordered allocation that every access must follow.
    pub ready: OpId,
    pub constant: bool,
}

/// Copied on write, so that queued work keeps the set as it was when it was queued.
#[derive(Clone, Default)]
pub(crate) struct Regions(Arc<BTreeMap<u64, Region>>);

impl Regions {
    pub fn insert(&mut self, region: Region) {
        Arc::make_mut(&mut self.0).insert(region.start, region);
    }

    /// Removes the regions that start in `range`, and says whether there were any.
    pub fn remove(&mut self, range: Range<u64>) -> bool {
        Arc::make_mut(&mut self.0).extract_if(range, |_, _| true).count() > 0
    }

    pub fn overlaps(&self, range: Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, region)| region.end > range.start)
    }

    /// The one region that holds all of an access.
    pub fn find(&self, address: u64, bytes: usize) -> Checked<Region> {
        let below = self.0.range(..=address).next_back().map(|(_, region)| *region);
        let detail = match below {
            Some(region) if address.saturating_add(bytes as u64) <= region.end => {
                return Ok(region);
            }
            Some(Region { start, end, .. }) => format!(
                "{bytes} bytes of global memory at offset {} from the nearest live block, which \
                 has {} bytes",
                address - start,
                end - start
            ),
            None => format!("{bytes} bytes of global memory below every live block"),
        };
        Err(Fault::new(FaultKind::OutOfBounds, Some(address), detail))
    }
}

/// The memory that a device's kernels can address.
pub(crate) struct Reach {
    /// The device itself and its enabled peers.
    pub devices: Vec<usize>,
    pub pools: Vec<usize>,
}

impl Reach {
    pub fn includes(&self, region: &Region) -> bool {
        match region.pool {
            Some(pool) => self.pools.contains(&pool),
            None => self.devices.contains(&region.device),
        }
    }
}
