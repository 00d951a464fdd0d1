// The arguments of the NTT kernels. kernels/src/ntt.rs mirrors them and documents each field.
#pragma once

#include "base/matrices.cuh"

namespace provium::ntt {

constexpr u32 COUNTER_BYTES = 32;
constexpr int MIN_PAIRED_BITS = 16;
constexpr int MAX_PAIRED_BITS = 20;
constexpr u32 RUN_BITS = 10;
constexpr u32 PAIR_TILE_BITS = 14;
constexpr u32 PAIR_THREADS = 512;
constexpr u32 PAIR_SHARED_BYTES = 16 * 32 * 36 * 4 + 16;
constexpr u32 SHARED_NODE_PAIRS = 65 * 16;
constexpr u32 RUN_PAIRS = 48;

constexpr u32 TENSOR_THREADS = 256;
// A point's halves are rows of 32 pieces of 16 bytes, and one for padding.
constexpr u32 TENSOR_SHARED_BYTES = 8 * TENSOR_WARP_BYTES + 2 * 64 * 33 * 16;
constexpr u32 WINDOW_BITS = 6;
constexpr u32 LEVEL_BITS = 12;
constexpr u32 MATRIX_BYTES = 1024;

// From natural to bit-reversed order, the other way, and from natural to natural order.
enum Walk { DOWN, UP, ACROSS };

enum Route : u32 { DIRECT, BY_POINTS, BY_LINES };

enum Scaling : u32 { UNSCALED, BY_FREQUENCY, BY_INDEX, UNIFORM };

struct Side {
    u64 address;
    u64 column_stride;
    u64 high_stride;
    u64 low_stride;
    u64 point_stride;
    u64 step;
    u32 interleave;
    u32 interleave_magic;
    Route route;
    u32 flip;
};

struct Powers {
    u64 fine;
    u64 scaled_fine;
    u64 coarse;
    u32 fine_bits;
    Scaling scaling;
};

struct alignas(16) Roots {
    u64 constants[16];
    u64 steps;
    u32 twist;
    u32 unused;
};

struct Pass {
    Roots roots;
    Side source;
    Side target;
    Powers before;
    Powers after;
    Divisor width;
    u32 lines;
    u32 tile_lines;
    u32 line_slots;
    u32 log_points;
    u32 low_bits;
    u32 high_bits;
    u32 low_is_frequency;
    u32 reverse_low;
    u32 descending;
    u32 prefetch;
};

struct Lde {
    Pass inverse;
    Roots roots;
    Powers cosets;
    u64 coset_stride;
    u32 log_blowup;
    u32 unused;
};

struct Columns {
    u64 address;
    u64 stride;
};

struct PassPair {
    Columns source;
    Columns between;
    Columns target;
    u64 table;
    u64 counters;
    u32 log_rows;
    u32 tiles;
    u32 lag;
    u32 is_plain;
};

struct NodeTableJob {
    u64 address;
    u32 root;
    u32 shift;
    u32 scale;
    u32 one;
    u32 log_rows;
    u32 unused;
};

struct TensorPass {
    u64 source;
    u64 target;
    u64 matrices;
    Powers factors;
    u32 log_rows;
    u32 level_top;
    u32 level_bottom;
    u32 window;
    i32 stages;
    u32 runs;
    u32 descending;
    u32 is_last;
};

struct alignas(16) Element {
    u64 words[4];
};

struct PowerTable {
    Element base;
    Element scale;
    Element one;
    Powers table;
    u32 bits;
    u32 unused[3];
};

struct StepTable {
    Element root;
    Element one;
    u64 address;
    u64 unused;
};

// The field element or twiddle that the host put at `words`.
template <class T>
INLINE const T& as(const u64* words, int index = 0) {
    return reinterpret_cast<const T*>(words)[index];
}

}  // namespace provium::ntt
