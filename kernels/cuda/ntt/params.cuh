// The arguments of the NTT kernels. kernels/src/ntt.rs mirrors them and documents each field.
#pragma once

#include "base/base.cuh"

namespace provium::ntt {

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
