// Poseidon2 over a 31-bit field with one state spread over neighbouring lanes, an element to each.
// It takes more instructions than a state to a thread, but far less time from start to end. So it
// hashes short matrices and a tree's upper levels, which cannot fill the GPU anyway.
//
// Every lane of a warp must make each call. The constants and the signed elements between full
// rounds are those of poseidon2_31.cuh.
#pragma once

#include "hash/poseidon2_31.cuh"

namespace provium::hash {

template <class Field, int STATE_WIDTH>
class Poseidon2Spread {
  public:
    using F = Field;
    static constexpr int WIDTH = STATE_WIDTH;
    static constexpr int LANES = merkle::spread_lanes(WIDTH);

    // Lanes past the width have no element.
    const u32 lane = threadIdx.x % LANES;

    // Lanes that read different constants take turns. So all read each, and keep their own.
    INLINE Poseidon2Spread(const merkle::Rounds& rounds) : rounds(rounds) {
        unrolled<WIDTH>([&](auto i) {
            const auto take = [&](u32& own, u32 word) { own = lane == i ? word : own; };
            constexpr u32 WORD = F::word_of(diagonal_entry<F, WIDTH>(i));
            take(diagonal, WORD);
            unrolled<2>([&](auto half) {
                take(entry[half], rounds.entry[half][i]);
                unrolled<MOST>([&](auto r) { take(folded[half][r], rounds.folded[half][r][i]); });
            });
        });
    }

    // Takes and gives this lane's canonical element.
    INLINE u32 permute(u32 element) const {
        element = F::lift(external_layer(element));
        unrolled<2>([&](auto half) {
            if (half == 1) element = partial_rounds(element);
            element += entry[half] - P;
            unrolled<MOST>([&](auto round) {
                if (round >= rounds.full_count) return;
                element =
                    external_layer(Whole::s_box(element, static_cast<i32>(folded[half][round])));
            });
            element = F::lift(element);
        });
        return element;
    }

  private:
    using Whole = Poseidon2Of31<F, WIDTH>;
    static constexpr u32 P = F::P;
    static constexpr int MOST = merkle::MAX_FULL_ROUNDS;

    // The sum of four lanes, `stride` apart. Three shuffles at once take less time than two in a
    // row.
    static INLINE u32 sum_of_four(u32 value, u32 stride) {
        const auto across = [&](u32 i) { return __shfl_xor_sync(ALL_LANES, value, i * stride); };
        return F::add(F::add(value, across(1)), F::add(across(2), across(3)));
    }

    // The sum of the elements that have this lane's place in their groups of four.
    INLINE u32 sum_of_groups(u32 value) const {
        value = sum_of_four(lane < WIDTH ? value : 0, 4);
        return LANES == 16 ? value : F::add(value, __shfl_xor_sync(ALL_LANES, value, 16));
    }

    // Takes a canonical element and gives a signed one. The MDS matrix is circulant: 2, 3, 1, 1.
    INLINE u32 external_layer(u32 a) const {
        const auto next = [&](u32 i) { return __shfl_sync(ALL_LANES, a, (lane + i) % 4, 4); };
        const u32 b = next(1), pair = F::add(a, b);
        const u32 mixed = F::add(F::add(pair, F::add(pair, b)), F::add(next(2), next(3)));
        return mixed - P + sum_of_groups(mixed);
    }

    // Every lane follows element 0, so that its S-box runs while the others are summed.
    INLINE u32 partial_rounds(u32 element) const {
        u32 head = __shfl_sync(ALL_LANES, element, 0, LANES);
#pragma unroll 2
        for (u32 round = 0; round < rounds.partial_count; ++round) {
            const u32 others = sum_of_four(sum_of_groups(lane == 0 ? 0 : element), 1);
            head = Whole::s_box(head + static_cast<u32>(rounds.partial[round]) - P, 0);
            element = F::add(F::add(F::mul(element, diagonal), head), others);
            // Its entry of the diagonal is -2.
            head = F::sub(others, head);
        }
        return lane == 0 ? head : element;
    }
    static_assert(diagonal_entry<F, WIDTH>(0) == P - 2);

    const merkle::Rounds& rounds;
    u32 entry[2] = {};
    u32 folded[2][MOST] = {};
    u32 diagonal = 0;
};

}  // namespace provium::hash
