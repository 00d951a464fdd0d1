// Plonky3's Poseidon2 over Goldilocks with 8 elements, a state to a thread. The linear layers add
// 96-bit integers, and reduce each result once.
#pragma once

#include "field/extension.cuh"
#include "merkle/params.cuh"

namespace provium::merkle {

struct Poseidon2Of64 {
    using F = stark::Goldilocks;
    using Value = u64;
    static constexpr int WIDTH = 8;
    using State = Value[WIDTH];

    // Takes any words, and leaves canonical ones.
    static INLINE void permute(State& state, const Rounds& rounds) {
        mix_all(state, [&](int i) { return Wide{state[i]}; });
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            if (half == 1) partial_rounds(state, rounds);
            unrolled<WIDTH>(
                [&](auto i) { state[i] = settle(Wide{state[i]} + rounds.entry[half][i]); });
#pragma unroll 1
            for (u32 round = 0; round < rounds.full_count; ++round) {
                const u64* const folded = rounds.folded[half][round];
                mix_all(state, [&](int i) { return Wide{s_box(state[i])} + folded[i]; });
            }
        }
        unrolled<WIDTH>([&](auto i) { state[i] = F::canonical(state[i]); });
    }

  private:
    using Wide = unsigned __int128;

    static INLINE u64 settle(Wide a) {
        return F::Base::settle(
            {static_cast<u32>(a), static_cast<u32>(a >> 32), static_cast<u32>(a >> 64)});
    }

    static INLINE u64 s_box(u64 a) {
        const u64 square = F::Base::mul(a, a);
        return F::Base::mul(F::Base::mul(square, square), F::Base::mul(square, a));
    }

    // Multiplies each four inputs by the circulant (2, 3, 1, 1), then adds both results to each.
    template <class Input>
    static INLINE void mix_all(State& state, Input input) {
        Wide mixed[WIDTH];
        unrolled<2>([&](auto group) {
            Wide s[4];
            unrolled<4>([&](auto j) { s[j] = input(4 * group + j); });
            const Wide all = s[0] + s[1] + s[2] + s[3];
            unrolled<4>([&](auto j) { mixed[4 * group + j] = all + s[j] + 2 * s[(j + 1) % 4]; });
        });
        unrolled<WIDTH>([&](auto i) { state[i] = settle(2 * mixed[i] + mixed[i ^ 4]); });
    }

    // The factors are -2, 1, 2, 1/2, 3, -1/2, -3 and -4.
    static INLINE void partial_rounds(State& state, const Rounds& rounds) {
#pragma unroll 1
        for (u32 round = 0; round < rounds.partial_count; ++round) {
            state[0] = s_box(settle(Wide{state[0]} + rounds.partial[round]));
            // This multiple of P keeps the differences positive.
            Wide sum = Wide{F::P} * 8;
            unrolled<WIDTH>([&](auto i) { sum += state[i]; });
            state[0] = settle(sum - Wide{state[0]} * 2);
            state[1] = settle(sum + state[1]);
            state[2] = settle(sum + Wide{state[2]} * 2);
            state[3] = settle(sum + F::halve(state[3]));
            state[4] = settle(sum + Wide{state[4]} * 3);
            state[5] = settle(sum - F::halve(state[5]));
            state[6] = settle(sum - Wide{state[6]} * 3);
            state[7] = settle(sum - Wide{state[7]} * 4);
        }
    }
};

}  // namespace provium::merkle
