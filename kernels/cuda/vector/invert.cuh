// Batch inversion by Montgomery's trick. Zeros count as ones, and stay zero.
//
// A thread takes RUN values of its block's tile, LEVEL_THREADS apart. `invert` needs the inverse of
// their product. It computes that itself, or reads it from `totals`: where an inversion is
// expensive, `invert_totals` writes the products there first, and the host inverts them as a
// further level.
//
// Launch: a block of LEVEL_THREADS for each tile. `invert` needs a tile of shared memory.
#pragma once

#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

template <class F, class Value>
INLINE Value nonzero(const Value& value) {
    return F::is_zero(value) ? F::one() : value;
}

// The product of the thread's values. Before it takes in value i, it calls note(i, product).
template <class F, class Note, class Value = typename F::Value>
INLINE Value product_of_run(const Level& level, Note note) {
    constexpr u32 SIZE = Batch<Value>::SIZE;
    const Places places = in_tile(LEVEL_THREADS, RUN<Value>, level.len);
    Value product = F::one();
    const auto fetch = [&](u32 step) {
        return Batch<Value>::load(level.source, places.from(step * SIZE));
    };
    pipelined(RUN<Value> / SIZE, fetch, [&](u32 step, const Batch<Value>& batch) {
        batch.each([&](int i) {
            note(step * SIZE + i, product);
            product = F::mul(product, nonzero<F>(batch.values[i]));
        });
    });
    return product;
}

INLINE u64 level_thread() {
    return u64{blockIdx.x} * LEVEL_THREADS + threadIdx.x;
}

template <class F, class Value = typename F::Value>
INLINE void invert_totals(const Level& level) {
    set_element(level.totals, level_thread(), product_of_run<F>(level, [](u32, const Value&) {}));
}

template <class F, class Value = typename F::Value>
INLINE void invert(const Level& level) {
    constexpr u32 SIZE = Batch<Value>::SIZE;
    constexpr u32 STEPS = RUN<Value> / SIZE;
    Value* const prefixes = shared_memory<Value>() + threadIdx.x;
    const Value product = product_of_run<F>(
        level, [&](u32 i, const Value& prefix) { prefixes[i * LEVEL_THREADS] = prefix; });
    Value inverse = level.totals != 0
                        ? load_data<Value>(level.totals + level_thread() * sizeof(Value))
                        : F::inverse(product);

    const Places places = in_tile(LEVEL_THREADS, RUN<Value>, level.len);
    const auto start = [&](u32 step) { return (STEPS - 1 - step) * SIZE; };
    const auto fetch = [&](u32 step) {
        return Batch<Value>::load(level.source, places.from(start(step)));
    };
    pipelined(STEPS, fetch, [&](u32 step, Batch<Value> batch) {
        batch.each([&](int back) {
            const int i = SIZE - 1 - back;
            const Value value = batch.values[i];
            const Value result = F::mul(inverse, prefixes[(start(step) + i) * LEVEL_THREADS]);
            batch.values[i] = F::is_zero(value) ? Value{} : result;
            inverse = F::mul(inverse, nonzero<F>(value));
        });
        batch.store(level.target, places.from(start(step)));
    });
}

}  // namespace provium::vector
