// The kernels' arguments. kernels/src/vector.rs and sort.rs mirror them and document each field.
#pragma once

#include "base/base.cuh"

namespace provium::vector {

// The threads of a block, except for the kernels that take a `Level`.
constexpr u32 THREADS = 256;
constexpr u32 LEVEL_THREADS = 128;

// The blocks of a sweeping kernel that must fit an SM.
constexpr u32 SWEEP_BLOCKS = 3;

// The bits of a thread's index in a sweeping grid.
constexpr u32 SWEEP_BITS = 20;

// The values of a thread in the kernels that take a `Level`.
template <class Value>
constexpr u32 RUN = sizeof(Value) > 8 ? 16 : 32;

// The keys of a block of a sort, and the values of the digit that a pass sorts by.
constexpr u32 SORT_TILE = 8192;
constexpr u32 DIGITS = 256;

struct Scalar {
    u64 words[4];

    template <class Value>
    INLINE Value as() const {
        Value value;
        memcpy(&value, words, sizeof(Value));
        return value;
    }
};

struct Term {
    u64 vector;
    Scalar scalar;
};

enum class Join : u32 { NONE, ADD, SUBTRACT, SUBTRACT_FROM };

struct Map {
    Term first;
    Term factor;
    Term last;
    u64 target;
    u64 len;
    u32 has_factor;
    Join join;
};

struct Move {
    u64 source;
    u64 indices;
    u64 target;
    u64 len;
    u64 extent;
};

struct Sweep {
    u64 source;
    u64 other;
    u64 target;
    u64 len;
    u64 steps;
    Scalar first;
    Scalar leap;
    Scalar squares[SWEEP_BITS];
};

struct Level {
    u64 source;
    u64 target;
    u64 totals;
    u64 len;
    Scalar point;
};

struct SortPass {
    u64 keys;
    u64 values;
    u64 sorted_keys;
    u64 sorted_values;
    u64 counts;
    u64 totals;
    u32 len;
    u32 tiles;
    u32 shift;
};

struct Cells {
    u64 variables;
    u64 ids;
    u64 positions;
    u64 next;
    u64 cosets;
    u64 powers;
    u64 target;
    u32 len;
    u32 columns;
    u32 log_rows;
    u32 is_row_major;
};

}  // namespace provium::vector

// Defines the kernel `name`, which may start while the one before it finishes.
#define PROVIUM_VECTOR_KERNEL(name, Argument, threads, blocks, ...)        \
    extern "C" __global__ void __launch_bounds__(threads, blocks)          \
        name(const __grid_constant__ provium::vector::Argument argument) { \
        provium::follow_previous_kernel();                                 \
        provium::vector::__VA_ARGS__(argument);                            \
    }
