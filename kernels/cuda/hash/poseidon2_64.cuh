// The Poseidon2 permutation over Goldilocks with 8 elements, a state to a thread. The external
// (MDS) and internal layers add 96-bit integers, and reduce each result once. The constants of each
// full round but the first have been taken backward through the external layer before it.
#pragma once

#include "hash/poseidon2.cuh"
#include "merkle/params.cuh"

namespace provium::hash {

struct Poseidon2Of64 {
    using F = Goldilocks;
    static constexpr int WIDTH = 8;
    using State = u64[WIDTH];

    // Takes any words, and leaves canonical ones.
    static INLINE void permute(State& state, const merkle::Rounds& rounds) {
        external_layer(state, [&](int i) { return Wide{state[i]}; });
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            if (half == 1) partial_rounds(state, rounds);
            unrolled<WIDTH>(
                [&](auto i) { state[i] = settle(Wide{state[i]} + rounds.entry[half][i]); });
#pragma unroll 1
            for (u32 round = 0; round < rounds.full_count; ++round) {
                const u64* const folded = rounds.folded[half][round];
                external_layer(state, [&](int i) { return Wide{s_box(state[i])} + folded[i]; });
            }
        }
        unrolled<WIDTH>([&](auto i) { state[i] = F::canonical(state[i]); });
    }

  private:
    using Instance = Poseidon2<F, WIDTH>;
    using Wide = unsigned __int128;

    static INLINE u64 settle(Wide a) {
        return F::Lazy::settle(
            {static_cast<u32>(a), static_cast<u32>(a >> 32), static_cast<u32>(a >> 64)});
    }

    static INLINE u64 s_box(u64 a) {
        static_assert(Instance::S_BOX_DEGREE == 7);
        const u64 square = F::Lazy::mul(a, a);
        return F::Lazy::mul(F::Lazy::mul(square, square), F::Lazy::mul(square, a));
    }

    // Multiplies each four inputs by the MDS matrix of `mds_4`, then adds both results to each.
    template <class Input>
    static INLINE void external_layer(State& state, Input input) {
        Wide products[WIDTH];
        unrolled<2>([&](auto group) {
            Wide s[4];
            unrolled<4>([&](auto j) { s[j] = input(4 * group + j); });
            const Wide all = s[0] + s[1] + s[2] + s[3];
            unrolled<4>([&](auto j) { products[4 * group + j] = all + s[j] + 2 * s[(j + 1) % 4]; });
        });
        unrolled<WIDTH>([&](auto i) { state[i] = settle(2 * products[i] + products[i ^ 4]); });
    }

    // Element i becomes DIAGONAL[i] * x[i] + the sum of all.
    static INLINE void internal_layer(State& state) {
        // This multiple of P keeps the differences positive.
        Wide sum = Wide{F::P} * 8;
        unrolled<WIDTH>([&](auto i) { sum += state[i]; });
        unrolled<WIDTH>([&](auto i) {
            constexpr int NUMERATOR = Instance::DIAGONAL[decltype(i)::value].numerator;
            constexpr int SHIFT = Instance::DIAGONAL[decltype(i)::value].shift;
            static_assert(NUMERATOR > -8 && NUMERATOR < 8 && SHIFT <= 1);
            const Wide term = SHIFT == 1 ? F::halve(state[i]) : state[i];
            state[i] = settle(NUMERATOR > 0 ? sum + term * NUMERATOR : sum - term * -NUMERATOR);
        });
    }

    static INLINE void partial_rounds(State& state, const merkle::Rounds& rounds) {
#pragma unroll 1
        for (u32 round = 0; round < rounds.partial_count; ++round) {
            state[0] = s_box(settle(Wide{state[0]} + rounds.partial[round]));
            internal_layer(state);
        }
    }
};

}  // namespace provium::hash
