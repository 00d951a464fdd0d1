// Fills the NTT's twiddle tables, by square-and-multiply.
//
// Launch: a thread for each power or pair of twiddles, in blocks of any size, and no shared memory.
#pragma once

#include "base/memory.cuh"
#include "ntt/params.cuh"
#include "ntt/radix.cuh"

namespace provium::ntt {

// result * base^exponent, canonical.
template <class F>
INLINE typename F::Value times_power(typename F::Value result, typename F::Value base,
                                     u32 exponent) {
#pragma unroll 1
    for (; exponent != 0; exponent >>= 1) {
        if (exponent & 1) result = F::mul(result, base);
        base = F::canonical(F::mul(base, base));
    }
    return F::canonical(result);
}

// The fine powers come first, then the coarse ones.
template <class F>
INLINE void power_table(const PowerTable& job) {
    using Value = typename F::Value;
    const Powers& table = job.table;
    const u64 index = u64{blockIdx.x} * blockDim.x + threadIdx.x;
    const u64 coarse_index = index - (1ull << table.fine_bits);
    const bool is_fine = index >> table.fine_bits == 0;
    if (!is_fine && (table.coarse == 0 || coarse_index >> (job.bits - table.fine_bits) != 0))
        return;

    const u32 exponent = is_fine ? index : coarse_index << table.fine_bits;
    const Value value =
        times_power<F>(as<Value>(job.one.words), as<Value>(job.base.words), exponent);
    if (!is_fine) return store_data(table.coarse + coarse_index * sizeof(Value), value);
    const Value scaled = F::canonical(F::mul(value, as<Value>(job.scale.words)));
    store_data(table.scaled_fine + index * sizeof(Value), scaled);
    if (table.fine != table.scaled_fine) store_data(table.fine + index * sizeof(Value), value);
}

// Register i of `node` gets root^(reverse(node) * i), where the root has order 2^MAX_LOG_POINTS.
// The entry does not depend on how many bits the node has, so one table serves every step of every
// pass.
template <class F>
INLINE void step_table(const StepTable& job) {
    using Value = typename F::Value;
    using Table = StepTableOf<F>;
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    const u32 node = low_bits(index, Table::NODE_BITS);
    const u32 pair = index >> Table::NODE_BITS;
    if (2 * pair >> Tuning<F>::LOG_RADIX != 0) return;
    const Value& one = as<Value>(job.one.words);
    const Value& root = as<Value>(job.root.words);
    const Value base = times_power<F>(one, root, reverse_bits(node, Table::NODE_BITS));
    const Value first = times_power<F>(one, base, 2 * pair);
    const TwiddlePair<F> twiddles{
        {F::twiddle(first), F::twiddle(F::canonical(F::mul(first, base)))}};
    Table::Pair::scatter(twiddles, [&](int piece, uint4 bytes) {
        store_data(Table::address(job.address, node, pair, piece), bytes);
    });
}

}  // namespace provium::ntt
