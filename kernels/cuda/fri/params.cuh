// The arguments of FRI's kernels. kernels/src/fri.rs mirrors them and documents each field.
#pragma once

#include "base/jobs.cuh"

namespace provium::fri {

constexpr u32 THREADS = 128;

// The columns that one warp of `barycentric` sums, which is as many as its registers hold.
CONSTEXPR int columns_per_warp(int degree, int word_bytes) {
    return (256 / (word_bytes * word_bytes) + degree - 1) / degree;
}

struct Coefficients {
    u64 words[5];

    template <class E>
    INLINE E get() const {
        static_assert(sizeof(E) <= sizeof(words));
        constexpr int BITS = 8 * sizeof(typename E::Value);
        return E::from([&](int i) { return words[i * BITS / 64] >> i * BITS % 64; });
    }
};

struct InvertDifferences {
    Coefficients point;
    u64 output;
    u64 shift;
    u64 root;
    u64 log_len;
};

struct Columns {
    u64 address;
    u64 rows;
    u64 count;
};

struct Barycentric {
    Columns matrix;
    u64 inverses[2];
    Coefficients offsets[2];
    u64 partials;
    u64 output;
    u64 chunk_rows;
    u64 chunks;
};

struct DeepMatrix {
    Columns matrix;
    u64 inverses[2];
    Coefficients scales[2];
    Coefficients values[2];
    u64 points;
};

struct DeepQuotient {
    u64 matrices;
    u64 count;
    u64 alpha_powers;
    u64 output;
    u64 rows;
};

struct Fold {
    Coefficients beta;
    Coefficients addend_factor;
    u64 input;
    u64 addend;
    u64 output;
    u64 root;
    u64 log_len;
};

}  // namespace provium::fri
