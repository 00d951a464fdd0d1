//! The kernels in `cuda/sp1`.

use provium_core::__private::global_trace::Chip;
#[cfg(test)]
use provium_core::{
    __private::global_trace::{Columns, FirstFault, RoundConstants, Summary},
    KoalaBear, SepticPoint,
};

use crate::declare::{family, mirror};

family! {
    sources: "sp1/",
    namespace: "provium::sp1",
    kernels {
        /// Finds each event's point.
        LIFT(GlobalTrace) = "global_lift", Serial;
        /// Writes the rows, once the points are scanned.
        ROWS(GlobalTrace) = "global_rows", Serial;
    }
    constants {
        /// The threads of a block of [`LIFT`].
        LIFT_THREADS: u32 = 128;
        /// The threads of a block of [`ROWS`].
        ROW_THREADS: u32 = 256;
    }
    values {
        "LIFT_THREADS / 32 * sizeof(Stacks)" => LIFT_SHARED_BYTES;
    }
    types {
        "Summary" => Summary;
    }
}

/// The shared memory of a block of [`LIFT`].
pub const LIFT_SHARED_BYTES: u32 = LIFT_THREADS / 32 * 3328;

/// The argument of both kernels.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GlobalTrace {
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
    /// The constants and column numbers.
    pub chip: Chip,
}

mirror! {
    struct GlobalTrace { events, trace, points, summary, count, height, chip }
    struct Chip { constants, columns, start, padding_point, padding_sum, offset_limit, kind_limit }
    struct RoundConstants { full, partial }
    struct Columns {
        message, kind, limbs, point, full_rounds, partial_input, partial_rounds, output, offset,
        range_bytes, is_real, is_receive, is_send, index, sum_before, sum_after,
    }
    struct Summary { digest, out_of_range, not_lifted, at_infinity, taken }
    opaque FirstFault {}
    opaque KoalaBear {}
    opaque SepticPoint {}
}
