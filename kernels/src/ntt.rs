//! The NTT kernels in `cuda/ntt`, for each field. `pass.cuh` and `tile.cuh` define the terms.

use crate::Divisor;
use crate::declare::{family, mirror};

family! {
    sources: "ntt/",
    namespace: "provium::ntt",
    kernels {
        /// Transforms lines of 2^k points. Numbered by k.
        PASS(Pass) = "pass", Dependent;
        /// A wide field's pass for all lines of 2^[`Tuning::log_radix`] points or more.
        PASS_ANY(Pass) = "pass_any", Dependent;
        /// The middle of an LDE: the inverse's last pass and each coset's first. Numbered by k.
        EXTEND(Lde) = "extend", Dependent;
        /// The same for the lines of [`PASS_ANY`].
        EXTEND_ANY(Lde) = "extend_any", Dependent;
        /// Two passes of a 31-bit field in one launch. Its second prefix is `down`, `up` or `across`.
        PAIR(PassPair) = "pair", Dependent;
        /// Fills the table of its twiddles.
        NODE_TABLE(NodeTableJob) = "node_table", Serial;
        /// A pass on tensor cores over higher bits. Its second prefix is `down` or `up`.
        TENSOR_STRIDED(TensorPass) = "strided", Dependent;
        /// The same over the lowest bits.
        TENSOR_LOWEST(TensorPass) = "lowest", Dependent;
        /// Fills the table of the twiddles' matrices for those.
        MATRIX_TABLE(StepTable) = "matrix_table", Serial;
        /// Fills a table of [`Powers`].
        POWER_TABLE(PowerTable) = "power_table", Serial;
        /// Fills the table of the twiddles within a line.
        STEP_TABLE(StepTable) = "step_table", Serial;
    }
    constants {
        /// From one counter of a [`PassPair`] to the next.
        COUNTER_BYTES: usize = 32;
        /// The columns of a [`PassPair`] have at least 2^this rows.
        MIN_PAIRED_BITS: u32 = 16;
        /// They have at most 2^this.
        MAX_PAIRED_BITS: u32 = 20;
        /// A run has 2^this rows.
        RUN_BITS: u32 = 10;
        /// A tile of either pass has 2^this elements.
        PAIR_TILE_BITS: u32 = 14;
        /// The threads of its block.
        PAIR_THREADS: u32 = 512;
        /// Its shared memory.
        PAIR_SHARED_BYTES: u32 = 16 * 32 * 36 * 4 + 16;
        /// The pairs of twiddles in a table of nodes that belong to no one run.
        SHARED_NODE_PAIRS: usize = 65 * 16;
        /// Those of each run.
        RUN_PAIRS: usize = 48;
        /// The threads of a block of a [`TensorPass`].
        TENSOR_THREADS: u32 = 256;
        /// Its shared memory.
        TENSOR_SHARED_BYTES: u32 = 8 * crate::TENSOR_WARP_BYTES + 2 * 64 * 33 * 16;
        /// The bits of a row's index that its tile spans.
        WINDOW_BITS: u32 = 6;
        /// The most stages between two twists.
        LEVEL_BITS: u32 = 12;
        /// The size of a twiddle's matrix.
        MATRIX_BYTES: usize = 1024;
    }
    values {
        "Tuning<void, 4>::LOG_RADIX" => Tuning::of(4).log_radix;
        "Tuning<void, 4>::MAX_THREADS" => Tuning::of(4).max_threads;
        "Tuning<void, 4>::WIDE" => Tuning::of(4).wide;
        "Tuning<void, 8>::LOG_RADIX" => Tuning::of(8).log_radix;
        "Tuning<void, 8>::MAX_THREADS" => Tuning::of(8).max_threads;
        "Tuning<void, 8>::WIDE" => Tuning::of(8).wide;
        "Tuning<void, 32>::LOG_RADIX" => Tuning::of(32).log_radix;
        "Tuning<void, 32>::MAX_THREADS" => Tuning::of(32).max_threads;
        "Tuning<void, 32>::WIDE" => Tuning::of(32).wide;
    }
}

/// How the kernels for elements of one size are built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// The size of an element.
    pub element_bytes: usize,
    /// A thread holds up to 2^this values.
    pub log_radix: u32,
    /// The largest block.
    pub max_threads: u32,
    /// Whether elements are wider than 64 bits. Such fields have no staged routes, and one kernel for
    /// all lines of 2^`log_radix` points or more.
    pub wide: bool,
}

impl Tuning {
    /// The tuning for elements of 4, 8 or 32 bytes.
    pub const fn of(element_bytes: usize) -> Self {
        let (log_radix, max_threads) = match element_bytes {
            4 => (5, 512),
            8 => (4, 512),
            _ => (2, 256),
        };
        Self { element_bytes, log_radix, max_threads, wide: element_bytes > 8 }
    }

    /// The longest line has 2^this points.
    pub const fn max_log_points(&self) -> u32 {
        self.log_radix + self.max_threads.ilog2()
    }

    /// The size of the step table.
    pub const fn step_table_bytes(&self) -> usize {
        (if self.wide { 2 * self.element_bytes } else { 8 }) << self.max_log_points()
    }

    /// The number of elements that shared memory serves in one cycle.
    pub const fn banks(&self) -> u32 {
        if self.wide { 8 } else { 128 / self.element_bytes as u32 }
    }

    /// The slots of shared memory that a line of 2^`log_points` points covers, padding included.
    pub const fn padded_len(&self, log_points: u32) -> u32 {
        let last = (1 << log_points) - 1;
        last + last / self.banks() + last / (self.banks() * self.banks()) + 1
    }
}

/// How a tile travels between global memory and registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Route {
    /// Each thread accesses the points that it computes with.
    #[default]
    Direct,
    /// Through shared memory, neighbouring threads taking neighbouring points of their line.
    ByPoints,
    /// Through shared memory, each thread taking one point of several short lines.
    ByLines,
}

/// The exponent of the power that multiplies a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Scaling {
    /// Nothing is multiplied.
    #[default]
    Unscaled,
    /// The line's frequency times the point's number: the twiddle between two passes.
    ByFrequency,
    /// The element's index in its column: a coset shift.
    ByIndex,
    /// Zero, which leaves the table's constant factor.
    Uniform,
}

/// Where a pass reads or writes. Strides are in bytes.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Side {
    /// The address of the matrix.
    pub address: u64,
    /// The stride of a line's `column`.
    pub column_stride: u64,
    /// The stride of a line's `high`.
    pub high_stride: u64,
    /// The stride of a line's `low`.
    pub low_stride: u64,
    /// From one point of a line to the next in memory.
    pub point_stride: u64,
    /// From one access of a thread to its next.
    pub step: u64,
    /// How many lines neighbouring threads take before they move on to the next point.
    pub interleave: u32,
    /// 2^20 / `interleave`, rounded up.
    pub interleave_magic: u32,
    /// The way to or from registers.
    pub route: Route,
    /// 1 if a point's place in memory is the reverse of its position in the tile.
    pub flip: u32,
}

/// A table in which power e is `fine[e mod 2^fine_bits] * coarse[e >> fine_bits]`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Powers {
    /// The address of the fine powers.
    pub fine: u64,
    /// The address of the fine powers times a constant factor. It is `fine` if that is 1, or
    /// if the plain powers are not needed.
    pub scaled_fine: u64,
    /// The address of the coarse powers, or 0 if the fine ones cover every exponent.
    pub coarse: u64,
    /// The split.
    pub fine_bits: u32,
    /// What the pass does with the table.
    pub scaling: Scaling,
}

/// The roots of unity that a line's own transform needs.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Roots {
    /// For a 31-bit field, the twiddle of each block of butterflies within a thread.
    pub constants: [u64; 16],
    /// The address of the step table.
    pub steps: u64,
    /// For Goldilocks, the power of the default root that this root is, as a + 2b for (−1)^a·5^b.
    pub twist: u32,
    /// Padding.
    pub unused: u32,
}

/// The argument of [`PASS`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Pass {
    /// The roots.
    pub roots: Roots,
    /// The input.
    pub source: Side,
    /// The output, which may be the same memory if each tile stays where it is.
    pub target: Side,
    /// The factors of the points.
    pub before: Powers,
    /// The factors of the results.
    pub after: Powers,
    /// The elements in a row: 1 for a column-major matrix.
    pub width: Divisor,
    /// The number of lines, below 2^31.
    pub lines: u32,
    /// The lines of one block.
    pub tile_lines: u32,
    /// The distance between lines in shared memory, in elements.
    pub line_slots: u32,
    /// A line has 2^this points.
    pub log_points: u32,
    /// The bits of a row's index below those that are transformed.
    pub low_bits: u32,
    /// The bits above them.
    pub high_bits: u32,
    /// 1 if `low` is the frequency and `high` the reversed rest, 0 for the other way round.
    pub low_is_frequency: u32,
    /// 1 if the target takes `low` reversed.
    pub reverse_low: u32,
    /// 1 if the first block takes the last tile.
    pub descending: u32,
    /// Each block asks L2 for the tile of the block this much later, unless that is 0.
    pub prefetch: u32,
}

/// The argument of [`EXTEND`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Lde {
    /// The inverse's last pass, with the shift's powers as `after` and the first coset as `target`.
    pub inverse: Pass,
    /// The forward transform's roots.
    pub roots: Roots,
    /// The powers of the root of order 2^(`log_blowup` + `log_points`).
    pub cosets: Powers,
    /// The bytes from one coset to the next.
    pub coset_stride: u64,
    /// There are 2^this cosets.
    pub log_blowup: u32,
    /// Padding.
    pub unused: u32,
}

/// A column-major matrix.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Columns {
    /// The address of the first column.
    pub address: u64,
    /// The bytes from one column to the next.
    pub stride: u64,
}

/// The argument of [`PAIR`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PassPair {
    /// The input.
    pub source: Columns,
    /// The first pass's output, which may be the input.
    pub between: Columns,
    /// The output. It may be the input too, and unless the walk is across, the same as `between`.
    pub target: Columns,
    /// The address of the table of nodes.
    pub table: u64,
    /// The address of the counters: one, and one for each column.
    pub counters: u64,
    /// A column has 2^this rows.
    pub log_rows: u32,
    /// The tiles of each pass.
    pub tiles: u32,
    /// How many tiles the second pass is behind the first. It must be at least a column's.
    pub lag: u32,
    /// 1 if the table's shift is 1.
    pub is_plain: u32,
}

/// The argument of [`NODE_TABLE`]. Elements are their canonical words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct NodeTableJob {
    /// Where to write.
    pub address: u64,
    /// The root of order 2^`log_rows`.
    pub root: u32,
    /// Its powers multiply the values that are in natural order.
    pub shift: u32,
    /// It multiplies all values.
    pub scale: u32,
    /// The field's 1.
    pub one: u32,
    /// A column has 2^this rows.
    pub log_rows: u32,
    /// Padding.
    pub unused: u32,
}

/// The argument of [`TENSOR_STRIDED`] and [`TENSOR_LOWEST`]. `tensor.cuh` defines the terms.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TensorPass {
    /// The address of the input.
    pub source: u64,
    /// The address of the output, which may be the same.
    pub target: u64,
    /// The address of the twiddles' matrices.
    pub matrices: u64,
    /// The twist or the coset's powers. It applies first on the way down, and last on the way up.
    /// In the lowest pass it is the other way round.
    pub factors: Powers,
    /// A column has 2^this rows.
    pub log_rows: u32,
    /// The bit of a row's index above the level.
    pub level_top: u32,
    /// The level's lowest bit.
    pub level_bottom: u32,
    /// The window's lowest bit: 0, or at least 5.
    pub window: u32,
    /// How many of the window's bits are transformed, from the top.
    pub stages: u32,
    /// The runs of 2^`level_top` elements in the matrix.
    pub runs: u32,
    /// 1 if the first block takes the last tile.
    pub descending: u32,
    /// 1 if the output must be canonical.
    pub is_last: u32,
}

/// The bytes of a canonical element of any field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, align(16))]
pub struct Element(pub [u64; 4]);

/// The argument of [`POWER_TABLE`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct PowerTable {
    /// The number whose powers are wanted.
    pub base: Element,
    /// The constant factor.
    pub scale: Element,
    /// The field's 1.
    pub one: Element,
    /// Where to write.
    pub table: Powers,
    /// Exponents are below 2^this.
    pub bits: u32,
    /// Padding.
    pub unused: [u32; 3],
}

/// The argument of [`STEP_TABLE`] and [`MATRIX_TABLE`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct StepTable {
    /// The root of order 2^[`Tuning::max_log_points`], or of order 2^[`LEVEL_BITS`].
    pub root: Element,
    /// The field's 1.
    pub one: Element,
    /// Where to write.
    pub address: u64,
    /// Padding.
    pub unused: u64,
}

mirror! {
    enum Route { Direct, ByPoints, ByLines }
    enum Scaling { Unscaled, ByFrequency, ByIndex, Uniform }
    struct Side {
        address, column_stride, high_stride, low_stride, point_stride, step, interleave,
        interleave_magic, route, flip,
    }
    struct Powers { fine, scaled_fine, coarse, fine_bits, scaling }
    struct Roots { constants, steps, twist, unused }
    struct Pass {
        roots, source, target, before, after, width, lines, tile_lines, line_slots, log_points,
        low_bits, high_bits, low_is_frequency, reverse_low, descending, prefetch,
    }
    struct Lde { inverse, roots, cosets, coset_stride, log_blowup, unused }
    struct Columns { address, stride }
    struct PassPair { source, between, target, table, counters, log_rows, tiles, lag, is_plain }
    struct NodeTableJob { address, root, shift, scale, one, log_rows, unused }
    struct TensorPass {
        source, target, matrices, factors, log_rows, level_top, level_bottom, window, stages, runs,
        descending, is_last,
    }
    opaque Element {}
    struct PowerTable { base, scale, one, table, bits, unused }
    struct StepTable { root, one, address, unused }
}
