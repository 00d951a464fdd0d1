// The argument of the kernels that write the trace of SP1's Global chip.
#pragma once

#include "septic/curve.cuh"

namespace provium::sp1 {

using septic::F;
using septic::Point;
using septic::Septic;

// These four are mirrored, and documented, in crates/core/src/global_trace.rs.
struct RoundConstants {
    u32 full[8][16];
    u32 partial[20];
};

struct Columns {
    u32 message, kind, limbs, point, full_rounds, partial_input, partial_rounds, output;
    u32 offset, range_bytes, is_real, is_receive, is_send, index, sum_before, sum_after;
};

struct Chip {
    RoundConstants constants;
    Columns columns;
    Point start;
    Point padding_point;
    Point padding_sum;
    u32 offset_limit;
    u32 kind_limit;
};

struct Summary {
    Point digest;
    u32 out_of_range;
    u32 not_lifted;
    u32 at_infinity;
    u32 taken;
};

struct Event {
    u32 message[8];
    u32 tag;

    INLINE u32 is_receive() const { return tag & 0xff; }
    INLINE u32 kind() const { return tag >> 8 & 0xff; }
};

// kernels/src/sp1.rs mirrors this and documents each field.
struct GlobalTrace {
    const Event* events;
    u32* trace;
    Point* points;
    Summary* summary;
    u32 count;
    u32 height;
    Chip chip;

    INLINE u32& cell(u32 row, u32 column) const { return trace[u64{column} * height + row]; }
};

// Keeps the lowest index that is reported to `slot`, as its complement, so that zero means none.
INLINE void report(u32& slot, u32 index) {
    atomicMax(&slot, ~index);
}

}  // namespace provium::sp1
