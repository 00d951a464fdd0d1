//! Shapes one pass: how many lines a block takes, and how each side is read or written.

use provium_kernels::Divisor;
use provium_kernels::ntt::{Pass, Route, Side, Tuning};

use crate::kernels::Grid;

/// The memory system's smallest transfer, the run below which it slows down, and a cache line.
const SECTOR: u64 = 32;
const BURST: u64 = 64;
const CACHE_LINE: u64 = 128;

/// The threads of a block whose tile is contiguous. Small blocks spend less time at barriers.
const SMALL_BLOCK: u32 = 128;

/// How far ahead a strided pass asks L2 for its tiles. Much further, and they are evicted again.
const PREFETCH_BYTES: u64 = 4 << 20;

/// What the GPU and the field allow a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Machine {
    pub tuning: Tuning,
    pub shared_bytes: u32,
    /// A launch with fewer blocks than this leaves SMs idle.
    pub min_blocks: u32,
}

impl Machine {
    fn element_bytes(&self) -> u64 {
        self.tuning.element_bytes as u64
    }

    /// Whether every row of `width` elements starts a sector.
    pub fn is_aligned(&self, width: u32) -> bool {
        (u64::from(width) * self.element_bytes()).is_multiple_of(SECTOR)
    }

    /// Whether a single row of `width` elements is read at full speed.
    fn is_efficient(&self, width: u32) -> bool {
        self.is_aligned(width) && u64::from(width) * self.element_bytes() >= BURST
    }

    /// The most lines of 2^`log_points` points that fit one block.
    pub fn max_lines(&self, log_points: u32) -> u32 {
        let by_threads =
            self.tuning.max_threads >> log_points.saturating_sub(self.tuning.log_radix);
        if log_points <= self.tuning.log_radix {
            return by_threads;
        }
        let slots = self.tuning.padded_len(log_points) + 2 * self.tuning.banks();
        by_threads.min(self.shared_bytes / (slots * self.tuning.element_bytes as u32))
    }

    /// The longest line of which a block can take `lines`.
    pub fn max_log_points(&self, lines: u32) -> u32 {
        (1..=self.tuning.max_log_points()).rfind(|&log| self.max_lines(log) >= lines).unwrap_or(1)
    }

    /// The fewest neighbouring lines that make a strided pass efficient.
    pub fn strided_lines(&self) -> u32 {
        ((if self.tuning.wide { CACHE_LINE } else { BURST }) / self.element_bytes()) as u32
    }
}

/// One side of a pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// The bytes from one column of a column-major matrix to the next.
    pub column_stride: u64,
    /// Whether points, or results, lie in bit-reversed order along their line.
    pub reversed: bool,
}

/// A pass over `columns` matrices whose rows have `width` elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct PassShape {
    pub width: u32,
    pub columns: u32,
    pub log_points: u32,
    /// The bits of a row's index below and above the transformed ones, in the source.
    pub low_bits: u32,
    pub high_bits: u32,
    pub source: Place,
    pub target: Place,
    /// Whether each line becomes a contiguous run, at the reverse of its `low`.
    pub transposes: bool,
}

/// The lines of one block.
struct Tile {
    lines: u32,
    line_threads: u32,
    /// A thread holds 2^this points.
    log_values: u32,
    /// Whether lines are so short that both sides take [`Route::ByLines`].
    by_lines: bool,
    /// Whether the tile is made of whole runs of rows in the source.
    source_contiguous: bool,
    /// The same in the target.
    target_contiguous: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Source,
    Target,
}

impl PassShape {
    pub fn lines(&self) -> u64 {
        (u64::from(self.width) * u64::from(self.columns)) << (self.low_bits + self.high_bits)
    }

    /// The kernel's argument, without addresses and tables, and its launch.
    pub fn lay_out(&self, machine: &Machine) -> (Pass, Grid) {
        let tuning = &machine.tuning;
        let &Self { width, log_points, low_bits, high_bits, .. } = self;
        let tile = self.tile(machine);
        let source = self.side(machine, &tile, End::Source);
        let target = self.side(machine, &tile, End::Target);
        let line_slots = line_slots(tuning, log_points, tile.line_threads, source.interleave);
        let lines = self.lines() as u32;
        // Contiguous tiles stream well by themselves, and a wide field does not wait for memory.
        let prefetches = !tuning.wide && !tile.source_contiguous;
        let tile_bytes = (u64::from(tile.lines) * machine.element_bytes()) << log_points;
        let pass = Pass {
            source,
            target,
            width: Divisor::new(width),
            lines,
            tile_lines: tile.lines,
            line_slots,
            log_points,
            low_bits,
            high_bits,
            low_is_frequency: self.source.reversed.into(),
            reverse_low: self.transposes.into(),
            prefetch: if prefetches { (PREFETCH_BYTES / tile_bytes) as u32 } else { 0 },
            ..Pass::default()
        };
        let exchanges = tile.by_lines || tile.line_threads > 1;
        let shared_slots = if exchanges { tile.lines * line_slots } else { 0 };
        let grid = Grid {
            blocks: (lines.div_ceil(tile.lines), 1),
            threads: tile.lines * tile.line_threads,
            shared_bytes: shared_slots * tuning.element_bytes as u32,
        };
        (pass, grid)
    }

    /// Chooses the lines of a block.
    fn tile(&self, machine: &Machine) -> Tile {
        let &Self { width, log_points, low_bits, high_bits, .. } = self;
        let log_values = log_points.min(machine.tuning.log_radix);
        let line_threads = 1u32 << (log_points - log_values);
        let fits_rows =
            width <= machine.max_lines(log_points) && !(machine.is_efficient(width) && width > 32);
        let source_contiguous = low_bits == 0 && fits_rows;
        let by_lines = !machine.tuning.wide
            && width == 1
            && low_bits + high_bits == 0
            && log_points > 0
            && u64::from(line_threads) * machine.element_bytes() < SECTOR;
        let mut lines = if by_lines {
            // A block of 128 threads with two values each would finish faster than blocks can start.
            ((512 >> log_values).max(SMALL_BLOCK) / line_threads).max(1 << log_values)
        } else if source_contiguous {
            width * (SMALL_BLOCK / (width * line_threads)).max(1)
        } else {
            self.strided_tile_lines(machine, line_threads)
        };
        let target_contiguous = if self.transposes { width <= lines } else { source_contiguous };
        if target_contiguous {
            lines -= lines % width;
        }
        Tile { lines, line_threads, log_values, by_lines, source_contiguous, target_contiguous }
    }

    /// The route and the strides by which `tile` is read or written.
    fn side(&self, machine: &Machine, tile: &Tile, end: End) -> Side {
        let tuning = &machine.tuning;
        let &Self { width, log_points, low_bits, .. } = self;
        // In the tile, points start in natural order and results end in reversed order.
        let (place, contiguous, flip) = match end {
            End::Source => (self.source, tile.source_contiguous, self.source.reversed),
            End::Target => (self.target, tile.target_contiguous, !self.target.reversed),
        };
        let is_coalesced = match end {
            End::Source => !flip,
            End::Target => flip && width.saturating_mul(tile.line_threads) <= 32,
        };
        let can_stage = contiguous && !tuning.wide && log_points > tuning.log_radix;
        let route = if tile.by_lines {
            Route::ByLines
        } else if can_stage && !is_coalesced && !machine.is_efficient(width) {
            Route::ByPoints
        } else {
            Route::Direct
        };

        let row_bytes = u64::from(width) * machine.element_bytes();
        let is_run = self.transposes && end == End::Target;
        let point_stride = if is_run { row_bytes } else { row_bytes << low_bits };
        let step = match route {
            Route::ByLines => u64::from(tile.lines >> tile.log_values) * place.column_stride,
            Route::Direct if place.reversed => point_stride,
            _ => point_stride * u64::from(tile.line_threads),
        };
        let interleave = if contiguous { width } else { tile.lines };
        Side {
            address: 0,
            column_stride: place.column_stride,
            high_stride: row_bytes << (low_bits + log_points),
            low_stride: if is_run { row_bytes << log_points } else { row_bytes },
            point_stride,
            step,
            interleave,
            interleave_magic: (1u32 << 20).div_ceil(interleave),
            route,
            flip: flip.into(),
        }
    }

    /// As many neighbouring lines as make the best block, or fewer for a small matrix.
    fn strided_tile_lines(&self, machine: &Machine, line_threads: u32) -> u32 {
        let per = |bytes: u64| (bytes / machine.element_bytes()) as u32;
        let Tuning { wide, max_threads, .. } = machine.tuning;
        let threads = if wide || line_threads < 4 { max_threads / 2 } else { max_threads };
        let wanted = per(BURST).max(threads / line_threads);
        let mut lines = 1 << wanted.min(machine.max_lines(self.log_points)).max(1).ilog2();
        while lines > per(SECTOR)
            && lines * line_threads > 64
            && self.lines() / u64::from(lines) < machine.min_blocks.into()
        {
            lines /= 2;
        }
        lines
    }
}

/// The distance between lines in shared memory. A warp covers a few neighbouring threads in each of
/// several lines, so each line should start that many banks after the last.
fn line_slots(tuning: &Tuning, log_points: u32, line_threads: u32, interleave: u32) -> u32 {
    let banks = tuning.banks();
    let len = tuning.padded_len(log_points);
    let shift = banks.div_ceil(interleave).min(line_threads);
    // Any odd multiple of a power of two reaches the same banks.
    let period = if shift.is_power_of_two() { 2 * shift } else { banks };
    (len + period - shift).next_multiple_of(period) + shift - period
}
