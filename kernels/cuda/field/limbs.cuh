// Unsigned integers of N 32-bit limbs, for even N.
//
// Products of limbs at even positions do not overlap each other, nor do those at odd positions. So
// each kind is summed in an array of its own, by carry chains of wide multiply-adds.
#pragma once

#include "base/base.cuh"
#include "base/carry.cuh"

namespace provium {

template <int N>
struct alignas(16) Limbs {
    u32 limb[N];
};

// a + b modulo 2^32N. The carry is left in the flag.
template <int N>
INLINE Limbs<N> add_limbs(const Limbs<N>& a, const Limbs<N>& b) {
    Limbs<N> sum;
    sum.limb[0] = carry::add_out(a.limb[0], b.limb[0]);
    unrolled<N - 1, 1>([&](auto j) { sum.limb[j] = carry::add_through(a.limb[j], b.limb[j]); });
    return sum;
}

// Sets `result` to a - b modulo 2^32N, and returns whether b > a.
template <int N>
INLINE bool sub_limbs(Limbs<N>& result, const Limbs<N>& a, const Limbs<N>& b) {
    result.limb[0] = carry::sub_out(a.limb[0], b.limb[0]);
    unrolled<N - 1, 1>([&](auto j) { result.limb[j] = carry::sub_through(a.limb[j], b.limb[j]); });
    return carry::sub_in(0, 0) != 0;
}

template <int N>
INLINE Limbs<N> select_limbs(bool first, const Limbs<N>& a, const Limbs<N>& b) {
    Limbs<N> chosen;
    unrolled<N>([&](auto j) { chosen.limb[j] = first ? a.limb[j] : b.limb[j]; });
    return chosen;
}

// `a` modulo `bound`, for a number below twice the bound.
template <int N>
INLINE Limbs<N> below(const Limbs<N>& a, const Limbs<N>& bound) {
    Limbs<N> less;
    const bool borrowed = sub_limbs(less, a, bound);
    return select_limbs(borrowed, a, less);
}

// COUNT limbs of `a`, from FIRST on, with zeros on either side of it.
template <int COUNT, int FIRST, int N>
INLINE Limbs<COUNT> limbs_of(const Limbs<N>& a) {
    Limbs<COUNT> part{};
    unrolled<COUNT>([&](auto j) {
        if constexpr (FIRST + j >= 0 && FIRST + j < N) part.limb[j] = a.limb[FIRST + j];
    });
    return part;
}

// Adds row[FIRST] * factor at sum[AT], row[FIRST + 2] * factor at sum[AT + 2], and so on for COUNT
// products. The carry flag goes in with CARRY_IN, and always comes out.
template <int COUNT, int FIRST, int AT, bool CARRY_IN = false, int N>
INLINE void mad_chain(u32* sum, const Limbs<N>& row, u32 factor) {
    unrolled<COUNT>([&](auto k) {
        if constexpr (k > 0 || CARRY_IN) {
            carry::mad_through(sum[AT + 2 * k], sum[AT + 2 * k + 1], row.limb[FIRST + 2 * k],
                               factor);
        } else {
            carry::mad_out(sum[AT], sum[AT + 1], row.limb[FIRST], factor);
        }
    });
}

// The running sum of a CIOS Montgomery product: even + odd * 2^32, of N + 1 limbs.
template <int N>
struct RunningSum {
    Limbs<N> even{}, odd{};

    // Adds row * factor, without the row's limbs below FIRST. With CARRY_IN, it also takes the flag
    // that `drop_limb` left.
    template <bool CARRY_IN, int FIRST = 0>
    INLINE void add_row(const Limbs<N>& row, u32 factor) {
        constexpr int ODD = FIRST | 1;
        constexpr int EVEN = FIRST + FIRST % 2;
        mad_chain<(N + 1 - ODD) / 2, ODD, ODD - 1, CARRY_IN>(odd.limb, row, factor);
        mad_chain<(N - EVEN) / 2, EVEN, EVEN>(even.limb, row, factor);
        if constexpr (EVEN < N) odd.limb[N - 1] = carry::add_in(odd.limb[N - 1], 0);
    }

    // Drops the lowest limb, which exchanges the two roles.
    INLINE void drop_limb() {
        const Limbs<N> before = even;
        even = odd;
        odd = limbs_of<N, 2>(before);
        even.limb[0] = carry::add_out(even.limb[0], before.limb[1]);
    }

    // All but the lowest limb.
    INLINE Limbs<N> high_limbs() const { return add_limbs(odd, limbs_of<N, 1>(even)); }
};

}  // namespace provium
