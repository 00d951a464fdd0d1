/// The properties of a GPU. One from a listing, or a preset with its fields changed, also describes
/// a GPU to [`Config::dry_run_of`](crate::Config::dry_run_of).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The number that [`Config::device`](crate::Config::device) takes.
    pub index: usize,
    /// The maker's name for it.
    pub name: String,
    /// Its memory in bytes. A dry run takes all of it to be free.
    pub memory: usize,
    /// The major and minor compute capability.
    pub compute_capability: (u32, u32),
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that a block of threads can have, in bytes.
    pub shared_memory_per_block: usize,
    /// The size of the L2 cache in bytes.
    pub l2_cache: usize,
    /// How much of the L2 cache can be set aside for persisting data; 0 if the GPU cannot.
    pub max_persisting_l2: usize,
    /// The largest range of addresses that can be marked as persisting.
    pub max_l2_window: usize,
    /// How many times faster it is in single precision than in double: 2 for an H100, and 64 for a
    /// consumer GPU.
    pub fp32_per_fp64: u32,
}

impl DeviceInfo {
    /// An NVIDIA H100 with 80 GB.
    pub fn h100() -> Self {
        Self {
            index: 0,
            name: "NVIDIA H100 80GB HBM3".into(),
            memory: 81_079usize.saturating_mul(1 << 20),
            compute_capability: (9, 0),
            multiprocessors: 132,
            shared_memory_per_block: 227 << 10,
            l2_cache: 50 << 20,
            max_persisting_l2: 32_000 << 10,
            max_l2_window: 128 << 20,
            fp32_per_fp64: 2,
        }
    }
}
