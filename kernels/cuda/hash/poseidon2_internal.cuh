// Poseidon2's internal layer over a 31-bit field in integer arithmetic, on the singles and pairs of
// poseidon2_pairs.cuh.
//
// From `enter` until `leave` element 0 is canonical, and the others are words that stand for their
// residues.
#pragma once

#include "hash/poseidon2_pairs.cuh"

namespace provium::hash {

template <class F, int WIDTH>
struct InternalLayer31 {
    using State = u32[WIDTH];

    // Takes canonical elements.
    static INLINE void enter(State& state) {
        Layer::for_each([](auto) {},
                        [&](auto x, auto y) {
                            const u32 difference = state[x] + P - state[y];
                            state[x] += state[y];
                            state[y] = scaled<Layer::template INVERSE_D<decltype(x)>>(difference);
                        });
    }

    static INLINE void apply(State& state) {
        u64 others = 0;
        Layer::for_each([&](auto x) { others += state[x]; },
                        [&](auto u, auto) { others += state[u]; });
        const u32 sum = residue_of_sum(others + state[0]);
        const u32 doubled_sum = F::add(sum, sum);
        state[0] = F::sub(sum, F::add(state[0], state[0]));
        Layer::for_each(
            [&](auto x) { state[x] = add_scaled<Layer::template D<decltype(x)>>(sum, state[x]); },
            [&](auto u, auto v) {
                constexpr u32 SQUARE = Layer::template SQUARED_D<decltype(u)>;
                const u32 next = add_scaled<SQUARE>(doubled_sum, state[v]);
                state[v] = state[u];
                state[u] = next;
            });
    }

    // Leaves canonical elements.
    static INLINE void leave(State& state) {
        Layer::for_each([&](auto x) { state[x] = F::residue(state[x]); },
                        [&](auto u, auto v) {
                            constexpr u32 HALVED_D = Layer::template HALVED_D<decltype(u)>;
                            const u32 mean = scaled<Layer::HALF>(F::trim(state[u]));
                            const u32 offset = scaled<HALVED_D>(F::trim(state[v]));
                            state[u] = F::add(mean, offset);
                            state[v] = F::sub(mean, offset);
                        });
    }

  private:
    static constexpr u32 P = F::P;
    using Layer = Pairs<F, WIDTH>;

    // The k from 1 for which 2^k divides P - 1 and `value` is 1 / 2^k, or 0.
    static CONSTEXPR int halvings(u32 value) {
        for (int k = 1; (P - 1) % (1 << k) == 0; ++k) {
            if (value == P - ((P - 1) >> k)) return k;
        }
        return 0;
    }

    // base + a / 2^K. What is added lies above -P and below 2^(32 - K).
    template <int K>
    static INLINE u32 add_halved(u32 base, u32 a) {
        // 1 / 2^K is -(P - 1) / 2^K. Modulo 2^32 this is high - low * (P - 1) / 2^K.
        return base + (a >> K) * P - a * ((P - 1) >> K);
    }

    // The canonical FACTOR * a. If FACTOR is 1, 2 or a half, `a` must be below 2P.
    template <u32 FACTOR>
    static INLINE u32 scaled(u32 a) {
        if constexpr (FACTOR <= 2) {
            return FACTOR == 1 ? F::trim(a) : F::add(F::trim(a), F::trim(a));
        } else if constexpr (halvings(FACTOR) > 0) {
            return F::lift(add_halved<halvings(FACTOR)>(0, a));
        } else {
            // Shoup's method.
            constexpr u32 QUOTIENT = (u64{FACTOR} << 32) / P;
            return F::trim(a * FACTOR - __umulhi(a, QUOTIENT) * P);
        }
    }

    // Some word for base + FACTOR * a. It is below 2P where `scaled` needs that.
    template <u32 FACTOR>
    static INLINE u32 add_scaled(u32 base, u32 a) {
        constexpr int K = halvings(FACTOR);
        if constexpr (K > 0 && (~0u >> K) < 0u - 2 * P) {
            return add_halved<K>(base + P, a);
        } else if constexpr (halvings(P - FACTOR) > 0) {
            return base + P - scaled<P - FACTOR>(a);
        } else {
            return base + scaled<FACTOR>(a);
        }
    }

    // The canonical residue of a sum of at most WIDTH words, by Barrett's method.
    static INLINE u32 residue_of_sum(u64 sum) {
        constexpr u32 RECIPROCAL = (u64{1} << 40) / P;
        constexpr bool IS_NEAR_2_31 = u64{(1u << 31) - P} * (2 * WIDTH + 1) < P;
        const u32 quotient =
            IS_NEAR_2_31 ? sum >> 31 : static_cast<u32>(sum >> 24) * RECIPROCAL >> 16;
        return F::trim(static_cast<u32>(sum) - quotient * P);
    }
};

}  // namespace provium::hash
