// The Poseidon2 permutation over a 31-bit field with the arithmetic of field/subnormal.cuh, a state
// to a thread, for the usual numbers of rounds. The external (MDS) layers add integers and reduce
// nothing, and no product needs a wide multiply.
//
// Products do not divide by the radix R. So the state is the true one times a factor, which starts
// as R, and which each full round raises to the S-box's degree. The host scales the constants
// alike. The reduction that ends the first half makes the factor 1, as the partial rounds need, and
// the one that ends the second half makes it R again.
//
// Why no word overflows, with e = 2^21 and 2P + e below 2^32:
//   Every word is below 2P + e. An external layer's rows add up to at most 49, so its sums are
//   below 2^38. The square of a sum is then reduced to below P + 2^26, which is below 1.04 P. The
//   product of a sum and a word below that is reduced to below P + 2^20, and a round's constant
//   adds less than P. In the partial rounds a word times a constant is reduced to below P + 2^12,
//   and at most P is added.
#pragma once

#include "field/subnormal.cuh"
#include "hash/poseidon2_pairs.cuh"
#include "merkle/params.cuh"

namespace provium::hash {

template <class Field, int STATE_WIDTH>
struct Poseidon2InFp64 {
    using F = Field;
    static constexpr int WIDTH = STATE_WIDTH;
    using State = u32[WIDTH];

    // Takes and leaves canonical elements.
    static INLINE void permute(State& state, const merkle::Rounds& rounds) {
        Words words;
        unrolled<WIDTH>([&](auto i) {
            const u32 hidden_zero = static_cast<u32>(rounds.entry[0][i] >> 32) * threadIdx.x;
            words[i].integer = __hiloint2double(hidden_zero, state[i]);
        });
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            if (half == 1) partial_rounds(words, rounds);
            full_rounds(words, half, rounds);
        }
        unrolled<WIDTH>([&](auto i) { state[i] = F::trim(words[i].get()); });
    }

  private:
    using Word = subnormal::Word;
    using Words = Word[WIDTH];
    using Sums = double[WIDTH];
    using Factor = subnormal::Factor<F::P>;
    using Layer = Pairs<F, WIDTH>;
    using Z = Plain<F::P>;

    static constexpr u32 P = F::P;
    static constexpr int S_BOX_DEGREE = Poseidon2<F, WIDTH>::S_BOX_DEGREE;
    static_assert(S_BOX_DEGREE == 3 || S_BOX_DEGREE == 7, "`s_box` has no other chain");
    static_assert(WIDTH % 4 == 0 && WIDTH <= 24 && 2 * u64{P} + (1 << 21) < u64{1} << 32);

    // a^S_BOX_DEGREE + addend, for a below 2^38. `spare` lends its zero.
    static INLINE u32 s_box(double a, Word spare, u32 addend) {
        const Factor x(a);
        const u32 square = x.times(x);
        if constexpr (S_BOX_DEGREE == 3) {
            return x.times(Factor(spare.set(square)), addend);
        } else {
            const double square_over_p = subnormal::over_p<P>(square);
            spare.set(subnormal::product<P>(a, square, square_over_p));
            spare.multiply<P>(square, square_over_p);
            return subnormal::product<P>(spare.integer, square, square_over_p, addend);
        }
    }

    // Multiplies each four elements by the MDS matrix, then adds the sum of all these results to
    // each.
    static INLINE void external_layer(Sums& sums) {
        const auto add = [](double a, double b) { return __dadd_rz(a, b); };
        const auto add_twice = [](double a, double b) { return __fma_rz(2.0, b, a); };
        unrolled<WIDTH / 4>([&](auto group) { mds_4(sums + 4 * group, add, add_twice); });
        unrolled<4>([&](auto j) {
            double total = add(sums[j], sums[4 + j]);
            unrolled<WIDTH / 8 - 1, 1>([&](auto pair) {
                total = add(total, add(sums[8 * pair + j], sums[8 * pair + 4 + j]));
            });
            unrolled<WIDTH / 4>(
                [&](auto group) { sums[4 * group + j] = add(sums[4 * group + j], total); });
        });
    }

    // The first half begins with an external layer. Leaves words below P + 2^20.
    static INLINE void full_rounds(Words& words, u32 half, const merkle::Rounds& rounds) {
        static_assert(WIDTH % 8 == 0);
        Sums sums;
        unrolled<WIDTH>([&](auto i) {
            const u32 constant = rounds.entry[half][i];
            sums[i] = words[i].set(F::trim(words[i].get()) + constant);
        });
        if (half == 0) external_layer(sums);
#pragma unroll 1
        for (u32 round = 0; round < merkle::MAX_FULL_ROUNDS; ++round) {
            const u64* const folded = rounds.folded[half][round];
            unrolled<WIDTH>(
                [&](auto i) { sums[i] = words[i].set(s_box(sums[i], words[i], folded[i])); });
            external_layer(sums);
        }
        constexpr u32 GROWN = Z::power(F::ONE, Z::power(S_BOX_DEGREE, merkle::MAX_FULL_ROUNDS));
        constexpr u32 FIRST = Z::power(GROWN, P - 2), SECOND = F::ONE;
        constexpr double FIRST_OVER_P = subnormal::ratio<P>(FIRST);
        constexpr double SECOND_OVER_P = subnormal::ratio<P>(SECOND);
        const u32 factor = half == 0 ? FIRST : SECOND;
        const double over_p = half == 0 ? FIRST_OVER_P : SECOND_OVER_P;
        unrolled<WIDTH>(
            [&](auto i) { words[i].set(subnormal::product<P>(sums[i], factor, over_p)); });
    }

    // `a` becomes FACTOR * a + addend.
    template <u32 FACTOR>
    static INLINE void scale(Word& a, u32 addend = 0) {
        if constexpr (FACTOR == 1) {
            a.set(F::trim(a.get()) + addend);
        } else {
            constexpr double OVER_P = subnormal::ratio<P>(FACTOR);
            a.multiply<P>(FACTOR, OVER_P, addend);
        }
    }

    static INLINE void partial_round(Words& words, u32 constant) {
        const double input = words[0].set(F::trim(words[0].get()) + constant);
        const u32 first = F::trim(s_box(input, words[0], 0));
        u64 others = 0;
        Layer::for_each([&](auto x) { others += words[x].get(); },
                        [&](auto u, auto) { others += words[u].get(); });
        constexpr double INVERSE = subnormal::ratio<P>(1);
        // Both are at most P.
        const u32 sum = subnormal::product<P>(__longlong_as_double(others + first), 1, INVERSE);
        const u32 doubled_sum = F::add(sum, sum);
        words[0].set(sum + P - F::add(first, first));
        Layer::for_each([&](auto x) { scale<Layer::template D<decltype(x)>>(words[x], sum); },
                        [&](auto u, auto v) {
                            Word next = words[v];
                            scale<Layer::template SQUARED_D<decltype(u)>>(next, doubled_sum);
                            words[v] = words[u];
                            words[u] = next;
                        });
    }

    static INLINE void partial_rounds(Words& words, const merkle::Rounds& rounds) {
        Layer::for_each([](auto) {},
                        [&](auto x, auto y) {
                            const u32 a = F::trim(words[x].get());
                            const u32 b = F::trim(words[y].get());
                            words[x].set(a + b);
                            words[y].set(a + P - b);
                            scale<Layer::template INVERSE_D<decltype(x)>>(words[y]);
                        });
#pragma unroll
        for (int round = 0; round < Poseidon2<F, WIDTH>::PARTIAL_ROUNDS; ++round) {
            partial_round(words, rounds.partial[round]);
        }
        Layer::for_each([](auto) {},
                        [&](auto u, auto v) {
                            scale<Layer::HALF>(words[u]);
                            scale<Layer::template HALVED_D<decltype(u)>>(words[v]);
                            const u32 mean = words[u].get();
                            const u32 offset = F::trim(words[v].get());
                            words[u].set(mean + offset);
                            words[v].set(mean + P - offset);
                        });
    }
};

}  // namespace provium::hash
