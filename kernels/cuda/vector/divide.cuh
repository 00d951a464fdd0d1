// Synthetic division by X - z. Output i is the value at z of the polynomial whose coefficients
// start at i.
//
// A thread takes RUN consecutive coefficients. `divide_totals` evaluates each run, the host divides
// those totals by X - z^RUN as a further level, and `divide` goes through each run again from
// there. A warp's 32 runs pass through shared memory, so that global accesses coalesce.
//
// Launch: blocks of LEVEL_THREADS, with RUN + 1 values of shared memory for each thread.
#pragma once

#include "field/field.cuh"
#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

// The runs of a warp, in shared memory.
template <class Value>
struct Runs {
    static constexpr u32 LEN = RUN<Value>;

    // The loads that a thread has in flight.
    static constexpr u32 LOADS = 128 / sizeof(Value);

    Value* rows;
    Places places;
    u32 lane;
    // This thread's run, counted from the start of the level.
    u64 index;

    INLINE explicit Runs(const Level& level) {
        lane = threadIdx.x % 32;
        index = u64{blockIdx.x} * LEVEL_THREADS + threadIdx.x;
        rows = shared_memory<Value>() + (threadIdx.x - lane) * (LEN + 1);
        places = {(index - lane) * LEN + lane, 32, level.len};
#pragma unroll 1
        for (u32 first = 0; first < LEN; first += LOADS) {
            Value values[LOADS];
            unrolled<LOADS>([&](int i) {
                values[i] = element<Value>(level.source, places[first + i], level.len);
            });
            unrolled<LOADS>([&](int i) { at_place(first + i) = values[i]; });
        }
        __syncwarp();
    }

    INLINE Value& own(u32 i) const { return rows[lane * (LEN + 1) + i]; }

    INLINE void store(u64 target) const {
        __syncwarp();
#pragma unroll 4
        for (u32 i = 0; i < LEN; ++i) {
            const Value value = at_place(i);
            if (places.has(i)) set_element(target, places[i], value);
        }
    }

  private:
    INLINE Value& at_place(u32 i) const { return rows[32 * i + lane + (32 * i + lane) / LEN]; }
};

// Horner's rule over the thread's run, from `value` on. It calls note(coefficient, value) at each
// step.
template <class F, class Value, class Note>
INLINE Value horner(const Level& level, const Runs<Value>& runs, Value value, Note note) {
    const auto point = F::prepare(level.point.as<Value>());
#pragma unroll(Batch<Value>::SIZE)
    for (i32 i = RUN<Value> - 1; i >= 0; --i) {
        value = add_stored<F>(F::mul(value, point), Value{runs.own(i)});
        note(runs.own(i), value);
    }
    return value;
}

template <class Value>
INLINE u64 count_runs(const Level& level) {
    return (level.len + RUN<Value> - 1) / RUN<Value>;
}

template <class F, class Value = typename F::Value>
INLINE void divide_totals(const Level& level) {
    const Runs<Value> runs(level);
    const Value total = horner<F>(level, runs, Value{}, [](Value&, const Value&) {});
    if (runs.index < count_runs<Value>(level)) set_element(level.totals, runs.index, total);
}

// A level of one run reads no totals.
template <class F, class Value = typename F::Value>
INLINE void divide(const Level& level) {
    const Runs<Value> runs(level);
    const Value carry = element<Value>(level.totals, runs.index + 1, count_runs<Value>(level));
    horner<F>(level, runs, carry, [](Value& slot, const Value& value) { slot = value; });
    runs.store(level.target);
}

}  // namespace provium::vector
