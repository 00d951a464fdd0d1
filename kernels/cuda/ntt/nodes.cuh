// Five stages of a 31-bit NTT on the 32 values of a thread, with one twiddle for each block of
// butterflies, and the tables of those twiddles.
//
// In a transform of n rows on the coset with shift g, block b of stage d has the twiddle
// (g w^reverse(b))^(n / 2^(d + 1)), so a coset costs no product of its own. Five stages that start
// from one block are a *node*. Its *slot* 2^k + m has the twiddle of block m of its stage k.
//
// After all but ten stages, each *run* of 1024 words is on a coset with some shift t. Word l of
// every 32 is then multiplied by t^l, the *twist*, so that all runs share the nodes of the last
// five stages.
//
// On the way DOWN, from natural to bit-reversed order, these are Cooley and Tukey's butterflies
// (DIT). The way UP is the transpose, with Gentleman and Sande's (DIF).
#pragma once

#include "ntt/tables.cuh"

namespace provium::ntt {

// The table of one length, root and shift, in pairs of twiddles.
struct NodeTable {
    static constexpr u32 NODE = 16;
    // The first node, then the 32 that follow it, and then the last 32 with their slots
    // interleaved.
    static constexpr u32 FIRST = 0, SECOND = NODE, LAST = SECOND + 32 * NODE;
    // Each run has its node, and then for each l the twist and its product with slot 1.
    static constexpr u32 RUNS = LAST + 32 * NODE, RUN = NODE + 32;
};
static_assert(NodeTable::RUNS == SHARED_NODE_PAIRS && NodeTable::RUN == RUN_PAIRS);

template <class F, Walk WALK>
struct Node {
    using Twiddle = typename F::Twiddle;
    using Values = u32[32];

    u64 table;
    // From one pair of slots to the next.
    u32 stride = 1;

    // The first STAGES stages. With `is_plain`, block 0 of each has the twiddle 1.
    template <int STAGES = 5>
    INLINE void transform(Values& x, bool is_plain = false) const {
        block<STAGES, 1>(x, slots(0).of[1], is_plain);
    }

    // All stages of a run's node, with the twist.
    INLINE void transform_run(Values& x, u32 lane) const {
        const TwiddlePair<F> twist = slots(NodeTable::NODE + lane);
        around<5, 1>(x, false,
                     [&] { unrolled<32>([&](auto i) { x[i] = F::mul(x[i], twist.of[i / 16]); }); });
    }

  private:
    INLINE TwiddlePair<F> slots(u32 pair) const {
        return load_table<TwiddlePair<F>>(table + pair * stride * sizeof(TwiddlePair<F>), 0);
    }

    static CONSTEXPR int half_of(int slot) { return slot == 1 ? 16 : half_of(slot / 2) / 2; }

    template <int STAGES, int SLOT>
    INLINE void block(u32* x, const Twiddle& twiddle, bool is_plain) const {
        constexpr int HALF = half_of(SLOT);
        around<STAGES, SLOT>(x, is_plain, [&] {
            // A branch around a few products would cost more than they do.
            if (HALF >= 4 && is_plain) return;
            unrolled<HALF, HALF>([&](auto i) { x[i] = F::mul(x[i], twiddle); });
        });
    }

    // A block's products, its butterflies and the blocks within it. Going depth first keeps few
    // twiddles alive.
    template <int STAGES, int SLOT, class Multiply>
    INLINE void around(u32* x, bool is_plain, Multiply multiply) const {
        constexpr int HALF = half_of(SLOT);
        const auto butterflies = [&] {
            unrolled<HALF>([&](auto i) { F::butterfly(x[i], x[HALF + i]); });
        };
        if constexpr (WALK == DOWN) multiply(), butterflies();
        if constexpr (STAGES > 1) {
            const TwiddlePair<F> inner = slots(SLOT);
            block<STAGES - 1, 2 * SLOT>(x, inner.of[0], is_plain);
            block<STAGES - 1, 2 * SLOT + 1>(x + HALF, inner.of[1], false);
        }
        if constexpr (WALK == UP) butterflies(), multiply();
    }
};

// Launch: a thread for each twiddle, in blocks of any size.
template <class F>
INLINE void node_table(const NodeTableJob& job) {
    using Table = NodeTable;
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    const u32 pair = index / 2;
    const u32 log_runs = job.log_rows - RUN_BITS;
    if (pair >= Table::RUNS + (Table::RUN << log_runs)) return;
    const auto shift_of = [&](u32 shift, u32 stage, u32 block) {
        return times_power<F>(shift, job.root, reverse_bits(block, stage));
    };
    // Slot 0 is never used.
    const auto twiddle = [&](u32 shift, u32 stage, u32 block, u32 slots) {
        const u32 slot = max(2 * slots + index % 2, 1);
        const u32 depth = 31 - __clz(slot);
        const u32 own = shift_of(shift, stage + depth, (block << depth) + slot - (1 << depth));
        return times_power<F>(job.one, own, 1u << (job.log_rows - 1 - stage - depth));
    };
    const u32 run = (pair - Table::RUNS) / Table::RUN;
    const u32 in_run = (pair - Table::RUNS) % Table::RUN;
    u32 value;
    if (pair < Table::SECOND) {
        value = twiddle(job.shift, 0, 0, pair);
    } else if (pair < Table::LAST) {
        value = twiddle(job.shift, 5, (pair - Table::SECOND) / Table::NODE, pair % Table::NODE);
    } else if (pair < Table::RUNS) {
        value =
            twiddle(job.one, log_runs + 5, (pair - Table::LAST) % 32, (pair - Table::LAST) / 32);
    } else if (in_run < Table::NODE) {
        value = twiddle(job.shift, log_runs, run, in_run);
    } else {
        const u32 exponent = in_run - Table::NODE + index % 2 * 512;
        value = times_power<F>(job.scale, shift_of(job.shift, log_runs, run), exponent);
    }
    store_data(job.address + u64{index} * sizeof(typename F::Twiddle), F::twiddle(value));
}

}  // namespace provium::ntt
