// Plonky3's Poseidon2 over BabyBear and KoalaBear, a state to a thread. The round loops stay
// rolled, so that the code fits the instruction cache.
//
// Between full rounds an element is a signed number between -P and P. The constants of the next
// round have been taken backward through the linear layer, and join the S-box's last product for
// free.
#pragma once

#include "field/extension.cuh"
#include "merkle/params.cuh"

namespace provium::merkle {

// The number numerator / 2^shift.
struct Ratio {
    int numerator;
    int shift;
};

// What the partial rounds multiply element i by, before they add the sum of all.
template <u32 P, int WIDTH>
__host__ __device__ constexpr Ratio diagonal(int i) {
    constexpr Ratio SMALL[] = {{-2, 0}, {1, 0},  {2, 0},  {1, 1}, {3, 0},
                               {4, 0},  {-1, 1}, {-3, 0}, {-4, 0}};
    // The rest are 1 / 2^k, or -1 / 2^k where this says -k.
    constexpr int SHIFTS[2][2][15] = {
        {{8, 2, 3, 27, -8, -4, -27}, {8, 2, 3, 4, 7, 9, 27, -8, -2, -3, -4, -5, -6, -7, -27}},
        {{8, 3, 24, -8, -3, -4, -24}, {8, 2, 3, 4, 5, 6, 24, -8, -3, -4, -5, -6, -7, -9, -24}}};
    if (i < 9) return SMALL[i];
    const int k = SHIFTS[P == stark::KoalaBear::P][WIDTH == 24][i - 9];
    return k > 0 ? Ratio{1, k} : Ratio{-1, -k};
}

template <class Field, int STATE_WIDTH>
struct Poseidon2Of31 {
    using F = Field;
    using Value = u32;
    static constexpr int WIDTH = STATE_WIDTH;
    using State = Value[WIDTH];

    // Takes and leaves canonical elements.
    static INLINE void permute(State& state, const Rounds& rounds) {
        mix_all(state);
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
                mix_all(state);
            }
        }
        unrolled<WIDTH>([&](auto i) { state[i] = F::lift(state[i]); });
    }

  private:
    static constexpr u32 P = F::P;
    static constexpr bool CUBES = (P - 1) % 3 != 0;

    // (high, low) += a * b. ptxas makes one instruction of this, and three of the same in C++.
    static INLINE void multiply_add(u32& low, u32& high, i32 a, i32 b) {
        asm("mad.lo.cc.s32 %0, %2, %3, %0;\n\tmadc.hi.s32 %1, %2, %3, %1;"
            : "+r"(low), "+r"(high)
            : "r"(a), "r"(b));
    }

    // (a * b + addend) / 2^32. All four lie between -P and P.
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
        if constexpr (!CUBES) return F::trim(add_min(a, b, 2 * P));
#endif
        return F::add(a, b);
    }

    // The canonical a^3 or a^7, plus addend / 2^32.
    static INLINE u32 s_box(i32 a, i64 addend) {
        const i32 square = product(a, a);
        if constexpr (CUBES) {
            return F::lift(product(square, a, addend));
        } else {
            return F::lift(product(product(square, square), product(square, a), addend));
        }
    }

    // Multiplies each four elements by the circulant (2, 3, 1, 1), then adds the sum of all these
    // results to each. Takes canonical elements and leaves signed ones.
    static INLINE void mix_all(State& state) {
        unrolled<WIDTH / 4>([&](auto group) {
            u32* const s = state + 4 * group;
            const u32 left = plus(s[0], s[1]), right = plus(s[2], s[3]), all = plus(left, right);
            const u32 with_1 = plus(all, s[1]), with_3 = plus(all, s[3]);
            s[3] = plus(with_3, plus(s[0], s[0]));
            s[1] = plus(with_1, plus(s[2], s[2]));
            s[0] = plus(with_1, left);
            s[2] = plus(with_3, right);
        });
        unrolled<4>([&](auto j) {
            u32 sum = state[j];
            unrolled<WIDTH / 4 - 1, 1>([&](auto group) { sum = plus(sum, state[4 * group + j]); });
            unrolled<WIDTH / 4>([&](auto group) { state[4 * group + j] += sum - P; });
        });
    }

    // At compile time, outside Montgomery form.
    static __host__ __device__ constexpr u32 factor(int i, u64 exponent, int halvings = 0) {
        const Ratio d = diagonal<P, WIDTH>(i);
        const u64 plain = (d.numerator + i64{P}) * F::plain_power(P / 2 + 1, d.shift) % P;
        return F::plain_power(plain, exponent) * F::plain_power(P / 2 + 1, halvings) % P;
    }

    // The element whose factor is the negative of element i's, or 0.
    static __host__ __device__ constexpr int partner(int i) {
        for (int j = 1; j < WIDTH; ++j) {
            if (factor(i, 1) + factor(j, 1) == P) return j;
        }
        return 0;
    }

    // The k from 1 for which 2^k divides P - 1 and `value` is 1 / 2^k, or 0.
    static __host__ __device__ constexpr int halvings(u32 value) {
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

    // The canonical residue of a sum of at most WIDTH words.
    static INLINE u32 residue(u64 sum) {
        constexpr u32 RECIPROCAL = (u64{1} << 40) / P;
        constexpr bool IS_NEAR_2_31 = u64{(1u << 31) - P} * (2 * WIDTH + 1) < P;
        const u32 quotient =
            IS_NEAR_2_31 ? sum >> 31 : static_cast<u32>(sum >> 24) * RECIPROCAL >> 16;
        return F::trim(static_cast<u32>(sum) - quotient * P);
    }

    // Most factors come in pairs d and -d. The sum u of such a pair's elements is all that a round
    // needs, and it follows u[t + 1] = d^2 u[t - 1] + 2 sum[t]: one product where there were two.
    // So during these rounds a pair holds u[t] and u[t - 1], which is its difference over d.
    static INLINE void partial_rounds(State& state, const Rounds& rounds) {
        const auto each = [](auto single, auto pair) {
            unrolled<WIDTH - 1, 1>([&](auto i) {
                constexpr int I = decltype(i)::value, J = partner(I);
                if constexpr (J == 0) single(i);
                if constexpr (J > I) pair(i, Constant<J>{});
            });
        };
        each([](auto) {},
             [&](auto i, auto j) {
                 const u32 difference = state[i] + P - state[j];
                 state[i] += state[j];
                 state[j] = scaled<factor(decltype(i)::value, P - 2)>(difference);
             });
#pragma unroll 2
        for (u32 round = 0; round < rounds.partial_count; ++round) {
            const u32 first = s_box(state[0] + static_cast<u32>(rounds.partial[round]) - P, 0);
            u64 wide = 0;
            each([&](auto i) { wide += state[i]; }, [&](auto i, auto) { wide += state[i]; });
            const u32 sum = residue(wide + first), twice = F::add(sum, sum);
            state[0] = F::sub(sum, F::add(first, first));
            each(
                [&](auto i) {
                    state[i] = add_scaled<factor(decltype(i)::value, 1)>(sum, state[i]);
                },
                [&](auto i, auto j) {
                    const u32 next = add_scaled<factor(decltype(i)::value, 2)>(twice, state[j]);
                    state[j] = state[i];
                    state[i] = next;
                });
        }
        each([&](auto i) { state[i] = F::canonical(state[i]); },
             [&](auto i, auto j) {
                 const u32 mean = scaled<P / 2 + 1>(F::trim(state[i]));
                 const u32 offset = scaled<factor(decltype(i)::value, 1, 1)>(F::trim(state[j]));
                 state[i] = F::add(mean, offset);
                 state[j] = F::sub(mean, offset);
             });
    }
};

}  // namespace provium::merkle
