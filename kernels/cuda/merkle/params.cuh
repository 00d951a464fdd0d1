// The arguments of the kernels. kernels/src/merkle.rs has the same layouts, and describes them.
#pragma once

#include "base/base.cuh"

namespace provium::merkle {

constexpr int MAX_WIDTH = 24;
constexpr int MAX_FULL_ROUNDS = 4;
constexpr int MAX_JOBS = 16;
constexpr u32 THREADS = 128;
constexpr u32 SPREAD_THREADS = 256;
constexpr u32 DIGEST_BYTES = 32;

// The lanes that a state of this width is spread over.
CONSTEXPR int spread_lanes(int width) {
    return width <= 16 ? 16 : 32;
}

struct Rounds {
    u64 entry[2][MAX_WIDTH];
    u64 folded[2][MAX_FULL_ROUNDS][MAX_WIDTH];
    u64 partial[64];
    u32 full_count;
    u32 partial_count;
};

struct Cells {
    u64 address;
    u64 row_bytes;
    u64 column_bytes;

    INLINE u64 row(u64 index) const { return address + index * row_bytes; }
};

struct Absorb {
    Cells input;
    Cells states;
    u64 digests;
    u64 rows;
    u64 columns;
    u32 filled;
    u32 resumes;
    u32 is_spread;
    u32 unused;
};

struct Absorbs {
    Rounds rounds;
    Absorb jobs[MAX_JOBS];
};

struct Levels {
    u64 nodes;
    u64 first;
    u64 count;
    u32 len;
    u32 injected;
};

struct Compress {
    Rounds rounds;
    Levels levels;
};

struct Grind {
    Rounds rounds;
    u64 state[MAX_WIDTH];
    u64 found;
    u64 first;
    u64 mask;
    u32 count;
    u32 slot;
    u32 sample;
    u32 unused;
};

struct Run {
    u64 source;
    u64 stride;
    u64 target;
    u64 len;
};

struct Gather {
    u64 runs;
    u64 count;
};

}  // namespace provium::merkle
