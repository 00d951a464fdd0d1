// Schoolbook products of integers, and CIOS Montgomery multiplication with the radix R = 2^32N.
//
// A wide multiply-add takes the issue slots of four other instructions, so saving a few of them
// with Karatsuba's method on limbs does not pay for its additions.
#pragma once

#include "field/modulus.cuh"

namespace provium {

template <int N>
INLINE Limbs<2 * N> wide_product(const Limbs<N>& a, const Limbs<N>& b) {
    Limbs<2 * N> sums[2] = {};
    unrolled<N>([&](auto i) {
        mad_chain<N / 2, 0, i>(sums[i % 2].limb, a, b.limb[i]);
        if constexpr (i > 0) sums[i % 2].limb[i + N] = carry::add_in(0, 0);
        // This chain ends on limbs that no product has touched, and cannot carry out.
        mad_chain<N / 2, 1, i + 1>(sums[1 - i % 2].limb, a, b.limb[i]);
    });
    const auto high = add_limbs(limbs_of<2 * N - 1, 1>(sums[0]), limbs_of<2 * N - 1, 1>(sums[1]));
    Limbs<2 * N> total = limbs_of<2 * N, -1>(high);
    total.limb[0] = sums[0].limb[0];
    return total;
}

// Coarsely integrated operand scanning (CIOS): each step adds a row of the product, and then the
// multiple of the odd modulus that clears the lowest limb. Each result is at most the modulus plus
// its argument over R. The rows of one step and the modulus must sum to less than R.
template <int N>
struct Montgomery {
    const Limbs<N>& modulus;
    // -1 / modulus, modulo 2^32. With a copy, the LDE over BLS12-381 spills more registers.
    const u32& negated_inverse;

    INLINE Limbs<N> reduce(const Limbs<N>& a) const {
        RunningSum<N> sum{a};
        unrolled<N>([&](auto i) {
            if constexpr (i > 0) sum.drop_limb();
            clear_limb<(i > 0)>(sum);
        });
        return sum.high_limbs();
    }

    // ab, or ab + cd.
    template <class... More>
    INLINE Limbs<N> product(const Limbs<N>& a, const Limbs<N>& b, const More&... cd) const {
        RunningSum<N> sum;
        unrolled<N>([&](auto i) {
            if constexpr (i > 0) sum.drop_limb();
            sum.template add_row<(i > 0)>(a, b.limb[i]);
            if constexpr (sizeof...(cd) > 0) add_row<i>(sum, cd...);
            clear_limb<false>(sum);
        });
        return sum.high_limbs();
    }

    // Row i is limb i and twice all higher limbs, so it is below 2a. From the second on, a row does
    // not reach the limb that is being cleared.
    INLINE Limbs<N> square(const Limbs<N>& a) const {
        RunningSum<N> sum;
        Limbs<N> doubled;
        unrolled<N - 1, 1>(
            [&](auto j) { doubled.limb[j] = __funnelshift_l(a.limb[j - 1], a.limb[j], 1); });
        unrolled<N>([&](auto i) {
            Limbs<N> row = doubled;
            row.limb[i] = a.limb[i];
            if constexpr (i + 1 < N) row.limb[i + 1] = a.limb[i + 1] << 1;
            if constexpr (i > 0) {
                sum.drop_limb();
                clear_limb<true>(sum);
            }
            sum.template add_row<false, i>(row, a.limb[i]);
            if constexpr (i == 0) clear_limb<false>(sum);
        });
        return sum.high_limbs();
    }

  private:
    template <bool CARRY_IN>
    INLINE void clear_limb(RunningSum<N>& sum) const {
        sum.template add_row<CARRY_IN>(modulus, sum.even.limb[0] * negated_inverse);
    }

    template <int I>
    static INLINE void add_row(RunningSum<N>& sum, const Limbs<N>& c, const Limbs<N>& d) {
        sum.template add_row<false>(c, d.limb[I]);
    }
};

template <class Prime>
INLINE Montgomery<LIMBS<Prime>> reducer() {
    return {MODULUS<Prime>.value, MODULUS<Prime>.negated_inverse.limb[0]};
}

}  // namespace provium
