// The steps of a FRI opening: barycentric evaluation, the DEEP quotient, and folding.
//
// Layout: a vector holds elements of the extension field E, each with its coefficients together.
//   Matrices are over the base field and column-major. Rows are bit-reversed.
// Launch: blocks of THREADS threads, without shared memory. Each step says what a thread does.
#pragma once

#include "base/memory.cuh"
#include "field/field.cuh"
#include "fri/params.cuh"

namespace provium::fri {

INLINE u64 thread_index() {
    return u64{blockIdx.x} * THREADS + threadIdx.x;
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
INLINE void invert_differences(const InvertDifferences& job) {
    const u64 index = thread_index();
    if (index >> job.log_len) return;
    const auto x = E::Base::mul(
        job.shift, power<typename E::Base>(job.root, reverse_bits(index, job.log_len)));
    store_data(job.output + index * sizeof(E), (job.point.get<E>() - x).inverse());
}

// A warp sums a chunk of rows of a few columns under the barycentric weights of both points. The
// weights are larger than those columns, so neighbouring warps take the same rows, and find the
// weights in the cache.
template <class E>
INLINE void barycentric(const Barycentric& job) {
    using Value = typename E::Value;
    constexpr int GROUP = columns_per_warp(E::DEGREE, sizeof(Value));
    const Columns& matrix = job.matrix;
    const u64 warp = thread_index() / 32;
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
    const u64 start = chunk * job.chunk_rows;
#pragma unroll 2
    for (u32 offset = threadIdx.x % 32; offset < static_cast<u32>(job.chunk_rows); offset += 32) {
        const u32 row = start + offset;
        Value cells[GROUP];
        unrolled<GROUP>([&](auto c) { cells[c] = load_table<Value>(columns[c], row); });
        unrolled<2>([&](auto p) {
            const auto weight =
                load_table<E>(job.inverses[p], row) - job.offsets[p].template get<E>();
            unrolled<GROUP>([&](auto c) { sums[p][c].add(weight, cells[c]); });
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
INLINE void total(const Barycentric& job) {
    const u64 index = thread_index() / 32;
    if (index >= 2 * job.matrix.count) return;
    E sum{};
    for (u64 chunk = threadIdx.x % 32; chunk < job.chunks; chunk += 32) {
        sum = sum + element<E>(job.partials, index * job.chunks + chunk);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) store_data(job.output + index * sizeof(E), sum);
}

// A thread for each row combines its cells with the powers of alpha, and adds each point's DEEP
// quotient.
template <class E>
INLINE void deep_quotient(const DeepQuotient& job) {
    using Value = typename E::Value;
    constexpr int BATCH = 16;
    const u64 row = thread_index();
    const u64 column_bytes = job.matrix.rows * sizeof(Value);
    if (row >= job.matrix.rows) return;
    u64 cell = job.matrix.address + row * sizeof(Value);
    u64 column = 0;
    const auto power = [&](int i) {
        return load_table<E>(job.alpha_powers + column * sizeof(E), i);
    };
    typename E::Sum sum;
#pragma unroll 1
    for (; column + BATCH <= job.matrix.count; column += BATCH) {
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
    for (; column < job.matrix.count; ++column, cell += column_bytes) {
        sum.add(power(0), load_table<Value>(cell, 0));
    }
    const E combined = sum.finish();
    E result = element<E>(job.output, row);
#pragma unroll 1
    for (u32 p = 0; p < job.points; ++p) {
        const auto difference = job.values[p].get<E>() - job.scales[p].get<E>() * combined;
        result = result + difference * element<E>(job.inverses[p], row);
    }
    store_data(job.output + row * sizeof(E), result);
}

// A thread for each output takes f(x) and f(-x) to f_even(x^2) + beta f_odd(x^2).
template <class E>
INLINE void fold(const Fold& job) {
    const u64 index = thread_index();
    if (index >> job.log_len) return;
    const auto low = element<E>(job.input, 2 * index), high = element<E>(job.input, 2 * index + 1);
    const auto inverse = power<typename E::Base>(job.root, reverse_bits(index, job.log_len));
    E result = (low + high + (low - high) * inverse * job.beta.get<E>()).halve();
    if (job.addend != 0)
        result = result + element<E>(job.addend, index) * job.addend_factor.get<E>();
    store_data(job.output + index * sizeof(E), result);
}

}  // namespace provium::fri
