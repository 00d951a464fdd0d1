// The arguments of the kernels. kernels/src/bytes.rs has the same layouts, and describes them.
#pragma once

#include "merkle/params.cuh"

namespace provium::bytes {

struct Options {
    u32 is_raw;
    u32 one;
};

struct Absorb {
    Options options;
    merkle::Cells input;
    merkle::Cells states;
    u64 digests;
    u64 rows;
    u64 words;
    u64 absorbed;
    u32 is_goldilocks;
    u32 resumes;
};

struct Absorbs {
    Absorb jobs[merkle::MAX_JOBS];
};

struct Compress {
    Options options;
    merkle::Levels levels;
};

struct Grind {
    Options options;
    u32 seed[8];
    u64 found;
    u64 first;
    u64 mask;
    u32 count;
    u32 modulus;
};

}  // namespace provium::bytes
