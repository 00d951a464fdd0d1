//! The machine that the driver pretends to be.

const KIB: u32 = 1 << 10;
const MIB: u32 = 1 << 20;

/// A graphics GPU's limits. Any GPU runs PTX for any architecture.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) name: &'static str,
    pub(crate) capability: (u32, u32),
    pub(crate) memory_bytes: u64,
    pub(crate) sms: u32,
    pub(crate) threads_per_sm: u32,
    /// The most that a block can opt in to.
    pub(crate) shared_bytes: u32,
    pub(crate) l2_bytes: u32,
    pub(crate) persisting_l2_bytes: u32,
    pub(crate) fp32_per_fp64: u32,
    pub(crate) maps_pages: bool,
}

impl Gpu {
    /// An H100 with 80 GiB.
    pub fn h100() -> Self {
        Self {
            name: "Emulated H100",
            capability: (9, 0),
            memory_bytes: 80 << 30,
            sms: 132,
            threads_per_sm: 2048,
            shared_bytes: 227 * KIB,
            l2_bytes: 50 * MIB,
            persisting_l2_bytes: 32_000 * KIB,
            fp32_per_fp64: 2,
            maps_pages: true,
        }
    }

    /// An A100 with 40 GiB.
    pub fn a100() -> Self {
        Self {
            name: "Emulated A100",
            capability: (8, 0),
            memory_bytes: 40 << 30,
            sms: 108,
            threads_per_sm: 2048,
            shared_bytes: 163 * KIB,
            l2_bytes: 40 * MIB,
            persisting_l2_bytes: 30 * MIB,
            fp32_per_fp64: 2,
            maps_pages: true,
        }
    }

    /// An RTX 4090 with 24 GiB.
    pub fn rtx4090() -> Self {
        Self {
            name: "Emulated RTX 4090",
            capability: (8, 9),
            memory_bytes: 24 << 30,
            sms: 128,
            threads_per_sm: 1536,
            shared_bytes: 99 * KIB,
            l2_bytes: 72 * MIB,
            persisting_l2_bytes: 50_688 * KIB,
            fp32_per_fp64: 64,
            maps_pages: true,
        }
    }

    /// Sets the size of device memory. Only what is touched takes host memory.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory_bytes: bytes, ..self }
    }

    /// Sets the compute capability that the GPU reports.
    pub fn capability(self, major: u32, minor: u32) -> Self {
        Self { capability: (major, minor), ..self }
    }

    /// Removes L2 persistence, as on older GPUs and under MIG.
    pub fn without_l2_persistence(self) -> Self {
        Self { persisting_l2_bytes: 0, ..self }
    }

    /// Cuts its FP64 to a consumer GPU's, as an H800's is.
    pub fn with_slow_fp64(self) -> Self {
        Self { fp32_per_fp64: 64, ..self }
    }

    /// The same GPU without virtual memory management, as some virtual ones are.
    pub fn without_pages(self) -> Self {
        Self { maps_pages: false, ..self }
    }

    pub(crate) fn max_window_bytes(&self) -> u32 {
        if self.persisting_l2_bytes == 0 { 0 } else { 128 * MIB }
    }
}

/// The driver's configuration. The default is two H100s that can be peers, under CUDA 13.0.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) seed: u64,
    pub(crate) gpus: Vec<Gpu>,
    pub(crate) peers: bool,
    pub(crate) driver_version: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { seed: 0, gpus: vec![Gpu::h100(); 2], peers: true, driver_version: 13_000 }
    }
}

impl Config {
    /// Sets the seed that orders streams, blocks and warps.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the devices. With none, `cuInit` fails with code 100.
    pub fn gpus(self, gpus: impl IntoIterator<Item = Gpu>) -> Self {
        Self { gpus: gpus.into_iter().collect(), ..self }
    }

    /// Makes the devices unable to address each other's memory.
    pub fn without_peers(self) -> Self {
        Self { peers: false, ..self }
    }

    /// Sets the driver's CUDA version, such as 12040 for 12.4. A module with newer PTX and no
    /// machine code for the GPU then fails to load with code 222.
    pub fn driver_version(self, version: u32) -> Self {
        Self { driver_version: version, ..self }
    }
}
