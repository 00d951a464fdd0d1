// Schoolbook products of integers, and CIOS Montgomery multiplication with the radix R = 2^32N.
//
// A wide multiply-add takes the issue slots of four other instructions, so saving a few of them
// with Karatsuba's method on limbs does not pay for its additions.
#pragma once

#include "field/modulus.cuh"

namespace provium {

// A sum of whole products, with the limbs' products at even and at odd positions apart.
template <int N>
struct WideSum {
    Limbs<2 * N> sums[2] = {};

    // Adds row * factor at position I, without the row's limbs below FIRST. Rows come in the order
    // of their positions, and IS_NEW says that none has come at this one.
    template <int I, int FIRST, bool IS_NEW>
    INLINE void add_row(const Limbs<N>& row, u32 factor) {
        constexpr int EVEN = FIRST + FIRST % 2;
        constexpr int ODD = FIRST | 1;
        if constexpr (EVEN < N) {
            u32* const sum = sums[I % 2].limb;
            mad_chain<(N - EVEN) / 2, EVEN, I + EVEN>(sum, row, factor);
            if constexpr (I > 0 || !IS_NEW) sum[I + N] = carry::add_in(IS_NEW ? 0 : sum[I + N], 0);
        }
        // This chain ends on the top limbs of the sum so far, and cannot carry out.
        mad_chain<(N + 1 - ODD) / 2, ODD, I + ODD>(sums[1 - I % 2].limb, row, factor);
    }

    INLINE Limbs<2 * N> total() const {
        constexpr int HIGH = 2 * N - 1;
        const auto high = add_limbs(limbs_of<HIGH, 1>(sums[0]), limbs_of<HIGH, 1>(sums[1]));
        Limbs<2 * N> total = limbs_of<2 * N, -1>(high);
        total.limb[0] = sums[0].limb[0];
        return total;
    }
};

template <int N>
INLINE Limbs<2 * N> wide_product(const Limbs<N>& a, const Limbs<N>& b) {
    WideSum<N> sum;
    unrolled<N>([&](auto i) { sum.template add_row<i, 0, true>(a, b.limb[i]); });
    return sum.total();
}

// ab + cd, for a and c below R / 2.
template <int N>
INLINE Limbs<2 * N> wide_dot(const Limbs<N>& a, const Limbs<N>& b, const Limbs<N>& c,
                             const Limbs<N>& d) {
    WideSum<N> sum;
    unrolled<N>([&](auto i) {
        sum.template add_row<i, 0, true>(a, b.limb[i]);
        sum.template add_row<i, 0, false>(c, d.limb[i]);
    });
    return sum.total();
}

// Calls visit(i, row) for the rows of the square of a number below R / 2. From limb i on, row i is
// limb i and twice all higher limbs, so it is below 2a.
template <int N, class Visit>
INLINE void rows_of_square(const Limbs<N>& a, Visit visit) {
    Limbs<N> doubled;
    unrolled<N - 1, 1>(
        [&](auto j) { doubled.limb[j] = __funnelshift_l(a.limb[j - 1], a.limb[j], 1); });
    unrolled<N>([&](auto i) {
        Limbs<N> row = doubled;
        row.limb[i] = a.limb[i];
        if constexpr (i + 1 < N) row.limb[i + 1] = a.limb[i + 1] << 1;
        visit(i, row);
    });
}

template <int N>
INLINE Limbs<2 * N> wide_square(const Limbs<N>& a) {
    WideSum<N> sum;
    rows_of_square(
        a, [&](auto i, const Limbs<N>& row) { sum.template add_row<i, i, true>(row, a.limb[i]); });
    return sum.total();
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

    // From the second on, a row does not reach the limb that is being cleared.
    INLINE Limbs<N> square(const Limbs<N>& a) const {
        RunningSum<N> sum;
        rows_of_square(a, [&](auto i, const Limbs<N>& row) {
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
