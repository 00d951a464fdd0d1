// Element-wise arithmetic, gather and scatter: kernels in which each output needs only a few
// inputs.
//
// Launch: blocks of THREADS, each for a tile of one `Batch` a thread, and no shared memory.
#pragma once

#include "field/field.cuh"
#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

template <class Value>
INLINE Batch<Value> values_of(const Term& term, const Places& places) {
    if (term.vector != 0) return Batch<Value>::load(term.vector, places);
    Batch<Value> batch;
    batch.each([&](int i) { batch.values[i] = term.scalar.as<Value>(); });
    return batch;
}

// Every formula shares this kernel: memory takes longer than the branches do.
template <class F, class Value = typename F::Value>
INLINE void map(const Map& job) {
    const Places places = in_tile(THREADS, Batch<Value>::SIZE, job.len);
    auto batch = values_of<Value>(job.first, places);
    const auto factors = values_of<Value>(job.factor, places);
    const auto lasts = values_of<Value>(job.last, places);
    const auto apply = [&](const Batch<Value>& terms, auto step) {
        batch.each([&](int i) { batch.values[i] = step(batch.values[i], terms.values[i]); });
    };
    if (job.has_factor) {
        apply(factors, [](const Value& a, const Value& b) { return F::mul(a, b); });
    }
    if (job.join == Join::NONE) {
        apply(lasts, [](const Value& a, const Value&) { return F::canonical(a); });
    } else if (job.join == Join::ADD) {
        apply(lasts, [](const Value& a, const Value& b) { return add_stored<F>(a, b); });
    } else if (job.join == Join::SUBTRACT) {
        apply(lasts, [](const Value& a, const Value& b) { return sub_stored<F>(a, b); });
    } else {
        apply(lasts, [](const Value& a, const Value& b) { return sub_stored<F>(b, a); });
    }
    batch.store(job.target, places);
}

// Writes make(word) to each place of `target`, where the word is fetch(place).
template <class Value, class Fetch, class Make>
INLINE void tabulate(u64 target, u64 len, Fetch fetch, Make make) {
    const Places places = in_tile(THREADS, Batch<Value>::SIZE, len);
    Batch<Value> batch;
    u32 words[batch.SIZE];
    batch.each([&](int i) { words[i] = places.has(i) ? fetch(places[i]) : 0; });
    batch.each([&](int i) { batch.values[i] = make(words[i]); });
    batch.store(target, places);
}

template <class F, class Value = typename F::Value>
INLINE void gather(const Move& job) {
    tabulate<Value>(
        job.target, job.len, [&](u64 place) { return load_data<u32>(job.indices + 4 * place); },
        [&](u32 index) { return F::canonical(element<Value>(job.source, index, job.extent)); });
}

template <class F, class Value = typename F::Value>
INLINE void unpack_bits(const Move& job) {
    const auto* const bytes = reinterpret_cast<const unsigned char*>(job.source);
    tabulate<Value>(
        job.target, job.len, [&](u64 place) { return __ldg(bytes + place / 8) >> place % 8 & 1; },
        [&](u32 bit) { return bit ? F::one() : Value{}; });
}

template <class F, class Value = typename F::Value>
INLINE void scatter(const Move& job) {
    const Places places = in_tile(THREADS, Batch<Value>::SIZE, job.len);
    const auto batch = Batch<Value>::load(job.source, places);
    batch.each([&](int i) {
        const Value value = F::canonical(batch.values[i]);
        if (places.has(i)) set_element(job.target, places[i] * job.extent, value);
    });
}

// The last step of the permutation polynomials: the label of each cell's successor.
template <class F, class Value = typename F::Value>
INLINE void labels(const Cells& job) {
    const auto label = [&](u32 position) {
        const u32 row =
            job.is_row_major ? position / job.columns : low_bits(position, job.log_rows);
        const u32 column = job.is_row_major ? position % job.columns : position >> job.log_rows;
        return F::mul(element<Value>(job.powers, row, u64{1} << job.log_rows),
                      element<Value>(job.cosets, column, job.columns));
    };
    tabulate<Value>(
        job.target, job.len, [&](u64 place) { return load_data<u32>(job.next + 4 * place); },
        label);
}

}  // namespace provium::vector
