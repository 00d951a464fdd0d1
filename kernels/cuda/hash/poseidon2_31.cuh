// The Poseidon2 permutation over a 31-bit field, a state to a thread: an external (MDS) layer, half
// of the full rounds, the partial rounds, and the other half. The round loops stay rolled, so that
// the code fits the instruction cache.
//
// Between full rounds an element is a signed number between -P and P. The constants of the next
// round have been taken backward through the external layer, and join the S-box's last product for
// free.
#pragma once

#include "hash/poseidon2_internal.cuh"
#include "merkle/params.cuh"

namespace provium::hash {

template <class Field, int STATE_WIDTH>
struct Poseidon2Of31 {
    using F = Field;
    static constexpr int WIDTH = STATE_WIDTH;
    using State = u32[WIDTH];

    // Takes and leaves canonical elements.
    static INLINE void permute(State& state, const merkle::Rounds& rounds) {
        external_layer(state);
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            unrolled<WIDTH>([&](auto i) { state[i] = F::lift(state[i]); });
            if (half == 1) partial_rounds(state, rounds);
            unrolled<WIDTH>(
                [&](auto i) { state[i] += static_cast<u32>(rounds.entry[half][i]) - P; });
#pragma unroll 1
            for (u32 round = 0; round < rounds.full_count; ++round) {
                const u64* const folded = rounds.folded[half][round];
                unrolled<WIDTH>([&](auto i) { state[i] = s_box(state[i], folded[i]); });
                external_layer(state);
            }
        }
        unrolled<WIDTH>([&](auto i) { state[i] = F::lift(state[i]); });
    }

    // The canonical a^S_BOX_DEGREE + addend / 2^32.
    static INLINE u32 s_box(i32 a, i64 addend) {
        const i32 square = product(a, a);
        if constexpr (S_BOX_DEGREE == 3) {
            return F::lift(product(square, a, addend));
        } else {
            return F::lift(product(product(square, square), product(square, a), addend));
        }
    }

  private:
    static constexpr u32 P = F::P;
    static constexpr int S_BOX_DEGREE = Poseidon2<F, WIDTH>::S_BOX_DEGREE;
    static_assert(S_BOX_DEGREE == 3 || S_BOX_DEGREE == 7, "`s_box` has no other chain");
    static_assert((P - 1) % S_BOX_DEGREE != 0, "the S-box must be a permutation");
    static_assert(WIDTH % 4 == 0 && WIDTH <= merkle::MAX_WIDTH);

    // (high, low) += a * b. ptxas makes one instruction of this, and three of the same in C++.
    static INLINE void multiply_add(u32& low, u32& high, i32 a, i32 b) {
        asm("mad.lo.cc.s32 %0, %2, %3, %0;\n\tmadc.hi.s32 %1, %2, %3, %1;"
            : "+r"(low), "+r"(high)
            : "r"(a), "r"(b));
    }

    // The signed Montgomery product (a * b + addend) / 2^32. All four lie between -P and P.
    static INLINE i32 product(i32 a, i32 b, i64 addend = 0) {
        u32 low = addend, high = addend >> 32;
        multiply_add(low, high, a, b);
        multiply_add(low, high, low * F::INVERSE, -i32{P});
        return high;
    }

    // ptxas gives many additions to the multiplier, which seventh powers keep busy already. An
    // addition with a minimum that changes nothing cannot go there.
    static INLINE u32 plus(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 900
        if constexpr (S_BOX_DEGREE == 7) return F::trim(add_min(a, b, 2 * P));
#endif
        return F::add(a, b);
    }

    // Multiplies each four elements by the MDS matrix, then adds the sum of all these results to
    // each. Takes canonical elements and leaves signed ones.
    static INLINE void external_layer(State& state) {
        unrolled<WIDTH / 4>(
            [&](auto group) { mds_4(state + 4 * group, [](u32 a, u32 b) { return plus(a, b); }); });
        unrolled<4>([&](auto j) {
            u32 sum = state[j];
            unrolled<WIDTH / 4 - 1, 1>([&](auto group) { sum = plus(sum, state[4 * group + j]); });
            unrolled<WIDTH / 4>([&](auto group) { state[4 * group + j] += sum - P; });
        });
    }

    // Each adds a constant to element 0, puts that through the S-box, and applies the internal
    // layer. Takes and leaves canonical elements.
    static INLINE void partial_rounds(State& state, const merkle::Rounds& rounds) {
        using Internal = InternalLayer31<F, WIDTH>;
        Internal::enter(state);
#pragma unroll 2
        for (u32 round = 0; round < rounds.partial_count; ++round) {
            state[0] = s_box(state[0] + static_cast<u32>(rounds.partial[round]) - P, 0);
            Internal::apply(state);
        }
        Internal::leave(state);
    }
};

}  // namespace provium::hash
