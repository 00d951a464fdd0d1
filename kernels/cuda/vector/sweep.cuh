// Powers, sums, inner products and Horner's rule, by grid-stride loops over a whole vector.
//
// Of the grid's T threads, thread t takes the indices t, t + T and so on, in `steps` batches. So it
// needs one power of its own, and from there on only the `leap`, which is the T-th power.
//
// Launch: blocks of THREADS, at most as many as the GPU runs at once. A reduction needs a value of
// shared memory for each warp.
#pragma once

#include "field/field.cuh"
#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

INLINE Places swept(const Sweep& job) {
    return {blockIdx.x * THREADS + threadIdx.x, gridDim.x * THREADS, job.len};
}

// `value` times the power of this thread's index.
template <class F, class Value>
INLINE Value times_own_power(Value value, const Sweep& job) {
    const u32 exponent = swept(job).first;
#pragma unroll 1
    for (u32 bit = 0; exponent >> bit != 0; ++bit) {
        if (exponent >> bit & 1) value = F::mul(value, job.squares[bit].as<Value>());
    }
    return value;
}

// Writes the powers, or their products with the source if there is one.
template <class F, class Value = typename F::Value>
INLINE void powers(const Sweep& job) {
    const auto places = [&](u64 step) { return swept(job).from(step * Batch<Value>::SIZE); };
    const auto leap = F::prepare(job.leap.as<Value>());
    Value power = times_own_power<F>(F::canonical(job.first.as<Value>()), job);
    const auto fetch = [&](u64 step) {
        return job.source != 0 ? Batch<Value>::load(job.source, places(step)) : Batch<Value>{};
    };
    pipelined(job.steps, fetch, [&](u64 step, Batch<Value> batch) {
        batch.each([&](int i) {
            batch.values[i] = job.source != 0 ? F::mul(batch.values[i], power) : power;
            power = F::mul(power, leap);
        });
        batch.store(job.target, places(step));
    });
}

// The sum over each group of `lanes` lanes, which must be a power of two.
template <class F, class Value>
INLINE Value sum_of_lanes(Value sum, u32 lanes) {
#pragma unroll 1
    for (u32 distance = 1; distance < lanes; distance *= 2) {
        u32 words[sizeof(Value) / 4];
        memcpy(words, &sum, sizeof(Value));
        unrolled<sizeof(Value) / 4>(
            [&](int i) { words[i] = __shfl_xor_sync(ALL_LANES, words[i], distance); });
        Value other;
        memcpy(&other, words, sizeof(Value));
        sum = add_stored<F>(sum, other);
    }
    return sum;
}

// Writes the sum of the threads' values to the block's place in the target.
template <class F, class Value>
INLINE void write_sum(const Sweep& job, Value value) {
    constexpr u32 WARPS = THREADS / 32;
    Value* const sums = shared_memory<Value>();
    value = sum_of_lanes<F>(value, 32);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    value = sum_of_lanes<F>(sums[threadIdx.x % WARPS], WARPS);
    if (threadIdx.x == 0) set_element(job.target, blockIdx.x, value);
}

// The batch of `array` for a step, if the steps go from the end to the start.
template <class Value>
INLINE Batch<Value> from_the_end(const Sweep& job, u64 array, u64 step) {
    return Batch<Value>::load(array, swept(job).from((job.steps - 1 - step) * Batch<Value>::SIZE));
}

template <class F, class Value = typename F::Value>
INLINE void sum(const Sweep& job) {
    Value total{};
    const auto fetch = [&](u64 step) { return from_the_end<Value>(job, job.source, step); };
    pipelined(job.steps, fetch, [&](u64, const Batch<Value>& batch) {
        batch.each([&](int i) { total = add_stored<F>(total, batch.values[i]); });
    });
    write_sum<F>(job, total);
}

template <class F, class Value = typename F::Value>
INLINE void inner_product(const Sweep& job) {
    struct Pair {
        Batch<Value> x, y;
    };
    Value total{};
    const auto fetch = [&](u64 step) {
        return Pair{from_the_end<Value>(job, job.source, step),
                    from_the_end<Value>(job, job.other, step)};
    };
    pipelined(job.steps, fetch, [&](u64, const Pair& pair) {
        pair.x.each([&](int i) {
            total = add_stored<F>(total, F::mul(pair.x.values[i], pair.y.values[i]));
        });
    });
    write_sum<F>(job, total);
}

// Horner's rule in the leap.
template <class F, class Value = typename F::Value>
INLINE void evaluate(const Sweep& job) {
    const auto leap = F::prepare(job.leap.as<Value>());
    Value total{};
    const auto fetch = [&](u64 step) { return from_the_end<Value>(job, job.source, step); };
    pipelined(job.steps, fetch, [&](u64, const Batch<Value>& batch) {
        batch.each([&](int i) {
            total = add_stored<F>(F::mul(total, leap), batch.values[batch.SIZE - 1 - i]);
        });
    });
    write_sum<F>(job, times_own_power<F>(total, job));
}

}  // namespace provium::vector
