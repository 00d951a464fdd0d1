//! The state of an open backend, which handles, streams, buffers and events share.

use std::sync::Arc;

use provium_core::__private::reservation::Admission;
use provium_core::__private::{DrySlabs, Settings};
use provium_core::hal::{BackendId, Pool, PoolConfig, SLAB_ALIGN};
use provium_core::{AllocatorKind, DeviceInfo, Error, ErrorKind, Result};

use crate::driver;
use crate::gpu::Gpu;
use crate::l2::Persistence;
use crate::memory::{Memory, page_size};
use crate::plans::RecentPlans;
use crate::tables::Tables;

#[derive(Debug)]
pub(crate) struct Context {
    /// This backend, then those that it is a dry run of.
    pub lineage: Vec<BackendId>,
    pub settings: Settings,
    pub info: DeviceInfo,
    pub tables: Tables,
    pub plans: RecentPlans,
    pub admission: Arc<Admission>,
    pub memory: Memory,
    pub gpu: Option<Gpu>,
}

impl Context {
    pub fn open(settings: &Settings) -> Result<Self> {
        let device = driver::find(settings.device)?;
        let info = driver::describe(settings.device, device)?;
        if let (major @ ..8, minor) = info.compute_capability {
            let message = format!(
                "CUDA is unavailable: the {} has compute capability {major}.{minor}, and the \
                 kernels need 8.0 or newer",
                info.name
            );
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        let settings = &settings.for_memory(info.memory)?;
        let persists = persists(settings, &info);
        let gpu = Gpu::open(device, &info, settings, persists)?;
        let id = BackendId::unique();
        let memory = Memory::open(id, &gpu, settings, page_of(settings, &info))?;
        Ok(Self {
            lineage: vec![id],
            settings: settings.clone(),
            info,
            tables: Tables::new(persists),
            plans: RecentPlans::default(),
            admission: Arc::default(),
            memory,
            gpu: Some(gpu),
        })
    }

    /// A dry run of the GPU that `info` describes.
    pub fn describe(settings: &Settings, info: &DeviceInfo) -> Result<Self> {
        if settings.allocator != AllocatorKind::Bitmap {
            return Err(no_dry_run());
        }
        let settings = &settings.for_memory(info.memory)?;
        let minimum = settings.minimum(info.memory)?;
        let slabs = DrySlabs::new(info.memory).with_pages(Some(page_of(settings, info)));
        let pool = Pool::new(Arc::new(slabs), settings.pool_with(minimum))?;
        pool.reserve(minimum, 0)?;
        Ok(Self {
            lineage: vec![pool.backend()],
            settings: settings.clone(),
            info: info.clone(),
            tables: Tables::new(persists(settings, info)),
            plans: RecentPlans::default(),
            admission: Arc::default(),
            memory: Memory::Bitmap(pool),
            gpu: None,
        })
    }

    /// A dry run that starts from this context's present state.
    pub fn dry_run(&self) -> Result<Self> {
        self.healthy()?;
        let Memory::Bitmap(pool) = &self.memory else { return Err(no_dry_run()) };
        let (pool, tables) = self.tables.dry_run(pool);
        Ok(self.stand_in(pool, tables))
    }

    /// A dry run that has done nothing yet, and has no limit.
    pub fn blank(&self) -> Result<Self> {
        self.healthy()?;
        let mut config = PoolConfig::default();
        config.block_size = SLAB_ALIGN;
        config.growth = 1 << 20;
        let pool = Pool::new(Arc::new(DrySlabs::new(usize::MAX)), config)?;
        Ok(self.stand_in(pool, Tables::new(false)))
    }

    fn stand_in(&self, pool: Pool, tables: Tables) -> Self {
        Self {
            lineage: [&[pool.backend()][..], &self.lineage].concat(),
            settings: self.settings.clone(),
            info: self.info.clone(),
            tables,
            plans: RecentPlans::default(),
            admission: Arc::default(),
            memory: Memory::Bitmap(pool),
            gpu: None,
        }
    }

    pub fn id(&self) -> BackendId {
        self.lineage[0]
    }

    /// What a block of `bytes` takes of the pool.
    pub fn footprint(&self, bytes: usize) -> usize {
        let block = self.settings.pool.block_size;
        bytes.next_multiple_of(if bytes < block { SLAB_ALIGN } else { block })
    }

    pub fn healthy(&self) -> Result<()> {
        self.gpu.as_ref().map_or(Ok(()), |gpu| gpu.link.healthy())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // Memory, modules and the staging area go next, so nothing may be running.
        self.gpu.iter().flat_map(|gpu| gpu.queues.all()).for_each(|queue| queue.stream.drain());
    }
}

fn persists(settings: &Settings, info: &DeviceInfo) -> bool {
    settings.l2_persistence && Persistence::is_possible(info)
}

fn page_of(settings: &Settings, info: &DeviceInfo) -> usize {
    page_size(settings.pool.maximum.min(info.memory))
}

fn no_dry_run() -> Error {
    let message = "the driver's pool has no dry run, since its placement depends on timing";
    Error::new(ErrorKind::Unsupported, message)
}
