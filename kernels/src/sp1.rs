//! The argument of the kernels in `cuda/sp1`.

/// The threads of a block of `global_lift`.
pub const LIFT_THREADS: u32 = 128;

/// The shared memory of such a block.
pub const LIFT_SHARED_BYTES: u32 = LIFT_THREADS / 32 * 3328;

/// The threads of a block of `global_rows`.
pub const ROW_THREADS: u32 = 256;

/// The size of a [`Job`], with the chip that the kernels expect.
pub const JOB_BYTES: usize = 872;

/// The argument of `global_lift` and `global_rows`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Job<Chip> {
    /// The address of the events.
    pub events: u64,
    /// The address of the column-major trace.
    pub trace: u64,
    /// The address of `count + 1` points: the start and the events' points, then their scan.
    pub points: u64,
    /// The address of the summary, which starts as zeros.
    pub summary: u64,
    /// The number of events.
    pub count: u32,
    /// The number of rows.
    pub height: u32,
    /// The constants and column numbers, as `provium-core` lays them out.
    pub chip: Chip,
}
