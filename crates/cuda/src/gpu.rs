//! The driver's objects that belong to one context.

use std::sync::Arc;

use cust::device::Device;
use provium_core::__private::{HostPool, Settings};
use provium_core::{DeviceInfo, Result};

use crate::driver::Link;
use crate::kernels::Kernels;
use crate::l2::Persistence;
use crate::peers;
use crate::pinned::pin_on_opening;
use crate::queues::{Queues, Staging};

/// What a real context has and a dry run lacks. Each part holds the link, so the primary context is
/// released last.
#[derive(Debug)]
pub(crate) struct Gpu {
    pub staging: Staging,
    pub persistence: Option<Persistence>,
    pub kernels: Kernels,
    pub queues: Arc<Queues>,
    _pinned: Option<HostPool>,
    pub peers: Vec<Arc<Link>>,
    pub link: Arc<Link>,
}

impl Gpu {
    /// `persists` says whether tables are to be kept in L2.
    pub fn open(
        device: Device,
        info: &DeviceInfo,
        settings: &Settings,
        persists: bool,
    ) -> Result<Self> {
        let link = Link::open(device)?;
        let kernels = Kernels::new(&link, info.shared_memory_per_block);
        // A GPU or driver that cannot run the kernels must be found out now, while `auto` can still
        // choose the CPU.
        kernels.probe()?;
        Ok(Self {
            staging: Staging::new(&link, settings.staging_memory, settings.pool.wipe),
            persistence: persists.then(|| Persistence::new(&link, info)),
            kernels,
            queues: Queues::new(&link)?,
            peers: peers::connect(&link, settings.device, &settings.peers)?,
            _pinned: pin_on_opening(&link, settings)?,
            link,
        })
    }
}
