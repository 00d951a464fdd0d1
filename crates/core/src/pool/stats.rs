/// A snapshot of an allocator, in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// What the live blocks occupy, after rounding up.
    pub live: usize,
    /// The most that was ever live.
    pub peak: usize,
    /// What the allocator holds from the system, live or free.
    pub reserved: usize,
    /// The most that it ever held, fragmentation included. The same calls succeed under a memory
    /// cap of this size.
    pub peak_reserved: usize,
    /// The largest block that fits without growing.
    pub largest_free_run: usize,
    /// The live blocks, largest first.
    pub blocks: Vec<LiveBlock>,
}

/// One allocation in [`MemoryStats`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LiveBlock {
    /// The name that it was allocated under.
    pub label: &'static str,
    /// The size that was asked for.
    pub bytes: usize,
}

impl LiveBlock {
    /// For backends with an allocator of their own.
    pub fn new(label: &'static str, bytes: usize) -> Self {
        Self { label, bytes }
    }
}
