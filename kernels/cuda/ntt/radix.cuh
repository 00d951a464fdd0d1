// Radix-2^LOG_RADIX steps of DIT butterflies, on the values that one thread holds in registers.
#pragma once

#include "base/memory.cuh"
#include "field/goldilocks.cuh"
#include "ntt/params.cuh"

namespace provium::ntt {

// How a field's kernels are built. kernels/src/ntt.rs mirrors this.
template <class F, int BYTES = sizeof(typename F::Value)>
struct Tuning {
    // A thread holds 2^LOG_RADIX values.
    static constexpr int LOG_RADIX = BYTES == 4 ? 5 : BYTES == 8 ? 4 : 2;
    // Products are so expensive that a table lookup for each element beats a running product, and
    // each element fills a sector, so that no access needs staging.
    static constexpr bool WIDE = BYTES > 8;
    static constexpr int MAX_THREADS = WIDE ? 256 : 512;
    static constexpr int MAX_LOG_POINTS = LOG_RADIX + (WIDE ? 8 : 9);
    // The largest blocks that must fit an SM together, which caps the registers.
    static constexpr int BLOCKS = WIDE ? 3 : 2;
};

// The twiddles of two neighbouring registers, which small fields load with one instruction.
template <class F>
struct alignas(16) TwiddlePair {
    typename F::Twiddle of[2];
};

// The step table has a column for each node, and a row for each 16 bytes of a node's twiddles, so
// that neighbouring nodes' loads coalesce.
template <class F>
struct StepTableOf {
    using Pair = Pieces<TwiddlePair<F>>;
    static constexpr int NODE_BITS = Tuning<F>::MAX_LOG_POINTS - Tuning<F>::LOG_RADIX;

    static INLINE u64 address(u64 table, u32 node, u32 pair, int piece) {
        return table + u64{node} * 16 + (u64{pair * Pair::COUNT + piece} << NODE_BITS) * 16;
    }

    static INLINE TwiddlePair<F> load(u64 table, u32 node, u32 pair) {
        return Pair::gather(
            [&](int piece) { return load_table<uint4>(address(table, node, pair, piece), 0); });
    }
};

// The small roots of unity of a field in general: constants from the host.
template <class F>
struct SmallRoots {
    using Unreduced = typename F::Unreduced;

    // The butterfly of block BLOCK of any stage. Its twiddle is w^reverse(BLOCK), where w has the
    // order of twice the number of blocks.
    template <int BLOCK>
    static INLINE void butterfly(Unreduced& a, Unreduced& b, const Roots& roots) {
        if constexpr (BLOCK > 0 && Tuning<F>::WIDE) {
            // The only one is the fourth root, which is also the twiddle of register 2 of node 1.
            static_assert(BLOCK == 1 && Tuning<F>::LOG_RADIX == 2);
            b = F::mul(b, StepTableOf<F>::load(roots.steps, 1, 1).of[0]);
        } else if constexpr (BLOCK > 0) {
            b = F::mul(b, as<typename F::Twiddle>(roots.constants, BLOCK));
        }
        F::butterfly(a, b);
    }

    static INLINE void begin(Unreduced&) {}

    template <int STAGES, int N>
    static INLINE void end(typename F::Value (&)[N], const Roots&) {}
};

// Goldilocks' small roots are powers of two. The shifts are those of the default root. Any other
// root of the same order is an odd power of it, which only permutes the results.
template <>
struct SmallRoots<Goldilocks::Lazy> {
    using F = Goldilocks::Lazy;
    using Unreduced = F::Unreduced;

    // The default root of order 64 is 2^this.
    static constexpr int LOG_ROOT_64 = 39;

    template <int BLOCK>
    static INLINE void butterfly(Unreduced& a, Unreduced& b, const Roots&) {
        constexpr int BITS = LOG_ROOT_64 * reversed(BLOCK, 5) % 192;
        if constexpr (BLOCK > 0) b = F::shift<BITS % 96>(b);
        F::butterfly(a, b);
        if constexpr (BITS >= 96) {
            const Unreduced sum = a;
            a = b;
            b = sum;
        }
    }

    // The first input is a term of every output, and is never shifted.
    static INLINE void begin(Unreduced& first) { first = F::lift(first); }

    // The generators of the odd numbers modulo 64: -1, 5, 5^2 and 5^4.
    static CONSTEXPR int generator(int bit) {
        constexpr int GENERATORS[] = {63, 5, 25, 625 % 64};
        return GENERATORS[bit];
    }

    // With the default root to the odd power e, result k is what the default root gives as result
    // k * e. `twist` has a bit for each generator in e, and each permutes the results in turn.
    template <int STAGES, int N>
    static INLINE void end(u64 (&x)[N], const Roots& roots) {
        constexpr int SIZE = 1 << STAGES;
        constexpr int GROUPS = N / SIZE;
        unrolled<4>([&](auto bit) {
            constexpr int FACTOR = generator(decltype(bit)::value) % SIZE;
            if (FACTOR > 1 && (roots.twist >> bit & 1)) {
                u64 y[N];
                unrolled<N>([&](auto i) {
                    constexpr int K = reversed(i / GROUPS, STAGES) * FACTOR % SIZE;
                    constexpr int FROM = reversed(K, STAGES) * GROUPS + i % GROUPS;
                    y[i] = x[FROM];
                });
                // Opaque, or the branch would become a selection that the default root pays for.
                unrolled<N>([&](auto i) {
                    asm volatile("mov.b64 %0, %1;" : "=l"(x[i]) : "l"(y[i]));
                });
            }
        });
    }
};

// Transforms of length 2^STAGES over the top bits of the register index, natural in and
// bit-reversed out. Input i is input(i).
template <class F, int STAGES, int N, class Input>
INLINE void butterflies(typename F::Value (&x)[N], const Roots& roots, Input input) {
    typename F::Unreduced y[N];
    unrolled<N>([&](auto i) { y[i] = input(i); });
    unrolled<(N >> STAGES)>([&](auto i) { SmallRoots<F>::begin(y[i]); });
    unrolled<STAGES>([&](auto stage) {
        constexpr int HALF = N / 2 >> decltype(stage)::value;
        unrolled<N / 2>([&](auto pair) {
            constexpr int BLOCK = pair / HALF, I = BLOCK * 2 * HALF + pair % HALF;
            SmallRoots<F>::template butterfly<BLOCK>(y[I], y[I + HALF], roots);
        });
    });
    unrolled<N>([&](auto i) { x[i] = F::settle(y[i]); });
    SmallRoots<F>::template end<STAGES>(x, roots);
}

// The first step of a line, which needs no twiddles of its own.
template <class F, int STAGES, int N>
INLINE void first_step(typename F::Value (&x)[N], const Roots& roots) {
    butterflies<F, STAGES>(x, roots, [&](auto i) { return F::widen(x[i]); });
}

// A later step. `node` is the bit-reversed frequency that the earlier steps have fixed.
template <class F, int N>
INLINE void later_step(typename F::Value (&x)[N], const Roots& roots, u32 node) {
    TwiddlePair<F> pair;
    butterflies<F, Tuning<F>::LOG_RADIX>(x, roots, [&](auto i) {
        if constexpr (i % 2 == 0) pair = StepTableOf<F>::load(roots.steps, node, i / 2);
        return i == 0 ? F::widen(x[i]) : F::widen(x[i], pair.of[i % 2]);
    });
}

}  // namespace provium::ntt
