//! The argument of the kernels in `cuda/scan`.

/// The threads of a block.
pub const THREADS: u32 = 128;

/// Whether each lane takes consecutive values of this size, and needs a slot in [`Level::lanes`].
pub const fn is_wide(value_bytes: usize) -> bool {
    value_bytes > 8
}

/// The argument of `*_totals` and `*_prefixes`. Addresses are those of arrays of values.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    /// The input.
    pub source: u64,
    /// The output, which may be the same.
    pub target: u64,
    /// A value for each tile.
    pub tiles: u64,
    /// If values are wide, 32 for each tile.
    pub lanes: u64,
    /// The length of the input.
    pub len: u64,
    /// A tile has 32 times this many values.
    pub run: u32,
    /// 1 if each output leaves out the input at its own index.
    pub is_exclusive: u32,
}

const _: () = assert!(size_of::<Level>() == 48);
