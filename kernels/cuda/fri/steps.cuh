// The steps of a FRI opening: barycentric evaluation, the DEEP quotient, and folding.
//
// Layout: a vector holds elements of the extension field E, each with its coefficients together.
//   Matrices are over the base field and column-major. Rows are bit-reversed.
// Launch: blocks of THREADS threads, without shared memory. Each step says what a thread does,
//   and is given the thread's index among those of its job.
#pragma once

#include "base/memory.cuh"
#include "field/field.cuh"
#include "fri/params.cuh"

namespace provium::fri {

INLINE u64 thread_index(u32 block) {
    return u64{block} * THREADS + threadIdx.x;
}

template <class E>
INLINE E element(u64 vector, u64 index) {
    return load_data<E>(vector + index * sizeof(E));
}

template <class E>
INLINE E warp_sum(E a) {
#pragma unroll
    for (u32 distance = 16; distance > 0; distance /= 2) {
        a = a + E::from([&](int i) { return __shfl_xor_sync(~0u, a.at[i], distance); });
    }
    return a;
}

// A thread for each x of the coset writes 1 / (point - x).
template <class E>
INLINE void invert_differences(const InvertDifferences& job, u64 index) {
    if (index >> job.log_len) return;
    const auto x = E::Base::mul(
        job.shift, power<typename E::Base>(job.root, reverse_bits(index, job.log_len)));
    store_data(job.output + index * sizeof(E), (job.point.get<E>() - x).inverse());
}

// The blocks of `barycentric` that an SM should hold. Told that, the compiler spends the registers
// on starting loads early.
template <class E>
constexpr int LEAST_BLOCKS = sizeof(typename E::Value) == 4 ? 3 : 2;

// A warp sums a chunk of rows of a few columns under the barycentric weights of both points. The
// weights are larger than those columns, so neighbouring warps take the same rows, and find the
// weights in the cache.
template <class E>
INLINE void barycentric(const Barycentric& job, u64 thread) {
    using Value = typename E::Value;
    constexpr int GROUP = columns_per_warp(E::DEGREE, sizeof(Value));
    // A lane takes so many rows at once, so that a warp reads long pieces of each column.
    constexpr int ROWS = 16 / sizeof(Value);
    const Columns matrix = job.matrix;
    const u64 warp = thread / 32;
    const u64 groups = (matrix.count + GROUP - 1) / GROUP;
    const u64 chunk = warp / groups;
    const u64 first = warp % groups * GROUP;
    if (chunk >= job.chunks) return;
    u64 columns[GROUP];
    unrolled<GROUP>([&](auto c) {
        columns[c] =
            matrix.address + min(first + c, matrix.count - 1) * matrix.rows * sizeof(Value);
    });
    typename E::Sum sums[2][GROUP];
    const u64 inverses[] = {job.inverses[0], job.inverses[1]};
    const E offsets[] = {job.offsets[0].get<E>(), job.offsets[1].get<E>()};
    const u32 start = chunk * job.chunk_rows, last = start + job.chunk_rows - 1;
#pragma unroll 1
    for (u32 row = start + threadIdx.x % 32; row <= last; row += 32 * ROWS) {
        Value cells[ROWS][GROUP];
        unrolled<GROUP>([&](auto c) {
            unrolled<ROWS>([&](auto r) {
                cells[r][c] =
                    row + 32 * r <= last ? load_table<Value>(columns[c], row + 32 * r) : 0;
            });
        });
        unrolled<ROWS>([&](auto i) {
            constexpr int P = i / (ROWS / 2), R = i % (ROWS / 2) * 2;
            const auto weight = [&](int r) {
                return load_table<E>(inverses[P], min(row + 32 * r, last)) - offsets[P];
            };
            const E upper = weight(R), lower = weight(R + 1);
            unrolled<GROUP>(
                [&](auto c) { sums[P][c].add(upper, cells[R][c], lower, cells[R + 1][c]); });
        });
    }
    unrolled<2>([&](auto p) {
        unrolled<GROUP>([&](auto c) {
            const E sum = warp_sum(sums[p][c].finish());
            if (threadIdx.x % 32 != 0 || first + c >= matrix.count) return;
            store_data(
                job.partials + ((p * matrix.count + first + c) * job.chunks + chunk) * sizeof(E),
                sum);
        });
    });
}

// A warp for each point and column adds the results of its chunks.
template <class E>
INLINE void total(const Barycentric& job, u64 thread) {
    const u64 index = thread / 32;
    if (index >= 2 * job.matrix.count) return;
    E sum{};
    for (u64 chunk = threadIdx.x % 32; chunk < job.chunks; chunk += 32) {
        sum = sum + element<E>(job.partials, index * job.chunks + chunk);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) store_data(job.output + index * sizeof(E), sum);
}

// One row of a matrix, combined with the powers of alpha.
template <class E>
INLINE E combine(const Columns matrix, u64 row, u64 alpha_powers) {
    using Value = typename E::Value;
    constexpr int BATCH = 16;
    const u64 column_bytes = matrix.rows * sizeof(Value);
    u64 cell = matrix.address + row * sizeof(Value);
    u64 column = 0;
    const auto power = [&](int i) { return load_table<E>(alpha_powers + column * sizeof(E), i); };
    typename E::Sum sum;
#pragma unroll 1
    for (; column + BATCH <= matrix.count; column += BATCH) {
        Value cells[BATCH];
        unrolled<BATCH>([&](auto i) {
            cells[i] = load_data<Value>(cell);
            cell += column_bytes;
        });
        unrolled<BATCH / 2>([&](auto i) {
            sum.add(power(2 * i), cells[2 * i], power(2 * i + 1), cells[2 * i + 1]);
        });
    }
#pragma unroll 4
    for (; column < matrix.count; ++column, cell += column_bytes) {
        sum.add(power(0), load_table<Value>(cell, 0));
    }
    return sum.finish();
}

// A thread for each row adds the DEEP quotients of every matrix and point.
template <class E>
INLINE void deep_quotient(const DeepQuotient& job, u64 row) {
    if (row >= job.rows) return;
    E result = element<E>(job.output, row);
    const auto* part = reinterpret_cast<const DeepMatrix*>(job.matrices);
#pragma unroll 1
    for (u32 left = job.count; left > 0; --left, ++part) {
        const E combined = combine<E>(part->matrix, row, job.alpha_powers);
#pragma unroll 1
        for (u32 p = 0; p < part->points; ++p) {
            const auto difference = part->values[p].get<E>() - part->scales[p].get<E>() * combined;
            result = result + difference * element<E>(part->inverses[p], row);
        }
    }
    store_data(job.output + row * sizeof(E), result);
}

// A thread for each output takes f(x) and f(-x) to f_even(x^2) + beta f_odd(x^2).
template <class E>
INLINE void fold(const Fold& job, u64 index) {
    if (index >> job.log_len) return;
    const auto low = element<E>(job.input, 2 * index), high = element<E>(job.input, 2 * index + 1);
    const auto inverse = power<typename E::Base>(job.root, reverse_bits(index, job.log_len));
    E result = (low + high + (low - high) * inverse * job.beta.get<E>()).halve();
    if (job.addend != 0)
        result = result + element<E>(job.addend, index) * job.addend_factor.get<E>();
    store_data(job.output + index * sizeof(E), result);
}

}  // namespace provium::fri
