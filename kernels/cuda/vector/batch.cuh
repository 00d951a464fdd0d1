// Batched and software-pipelined loads, which keep enough in flight to use the whole bandwidth,
// whatever the size of an element.
#pragma once

#include "base/memory.cuh"

namespace provium::vector {

// Element `index` of an array of `len`, or zero if there is no such element.
template <class Value>
INLINE Value element(u64 array, u64 index, u64 len) {
    Value value{};
    if (index < len) value = load_data<Value>(array + index * sizeof(Value));
    return value;
}

template <class Value>
INLINE void set_element(u64 array, u64 index, const Value& value) {
    store_data(array + index * sizeof(Value), value);
}

// The indices `first`, `first + stride` and so on, as far as they are below `len`.
struct Places {
    u64 first;
    u64 stride;
    u64 len;

    INLINE u64 operator[](u64 i) const { return first + i * stride; }

    INLINE bool has(u64 i) const { return (*this)[i] < len; }

    INLINE Places from(u64 i) const { return {(*this)[i], stride, len}; }
};

// A thread's places in its block's tile of `count` values for each thread.
INLINE Places in_tile(u32 threads, u32 count, u64 len) {
    return {u64{blockIdx.x} * (threads * count) + threadIdx.x, threads, len};
}

// 32 bytes of values, which a thread loads or stores together.
template <class Value>
struct Batch {
    static constexpr int SIZE = 32 / sizeof(Value);

    Value values[SIZE];

    // Calls `body` with each index of `values`.
    template <class Body>
    static INLINE void each(Body body) {
        unrolled<SIZE>(body);
    }

    // The first places' values, with zeros past the end.
    static INLINE Batch load(u64 array, const Places& places) {
        Batch batch;
        each([&](int i) { batch.values[i] = element<Value>(array, places[i], places.len); });
        return batch;
    }

    INLINE void store(u64 array, const Places& places) const {
        each([&](int i) {
            if (places.has(i)) set_element(array, places[i], values[i]);
        });
    }
};

// Calls use(step, fetch(step)) for at least one step, with each fetch made a step ahead.
template <class Step, class Fetch, class Use>
INLINE void pipelined(Step steps, Fetch fetch, Use use) {
    auto next = fetch(Step{0});
#pragma unroll 1
    for (Step step = 0; step < steps; ++step) {
        const auto fetched = next;
        if (step + 1 < steps) next = fetch(step + 1);
        use(step, fetched);
    }
}

}  // namespace provium::vector
