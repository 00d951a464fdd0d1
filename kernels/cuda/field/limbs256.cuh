// 256-bit integers.
//
// Products of limbs at even positions do not overlap each other, nor do those at odd positions. So
// each kind is summed in an array of its own, by carry chains of wide multiply-adds.
#pragma once

#include "base/base.cuh"
#include "base/carry.cuh"

namespace provium {

struct alignas(16) Limbs256 {
    u32 limb[8];
};

// a + b modulo 2^256.
INLINE Limbs256 add_limbs(const Limbs256& a, const Limbs256& b) {
    Limbs256 sum;
    sum.limb[0] = carry::add_out(a.limb[0], b.limb[0]);
    unrolled<7, 1>([&](auto j) { sum.limb[j] = carry::add_through(a.limb[j], b.limb[j]); });
    return sum;
}

// Sets `result` to a - b modulo 2^256, and returns whether b > a.
INLINE bool sub_limbs(Limbs256& result, const Limbs256& a, const Limbs256& b) {
    result.limb[0] = carry::sub_out(a.limb[0], b.limb[0]);
    unrolled<7, 1>([&](auto j) { result.limb[j] = carry::sub_through(a.limb[j], b.limb[j]); });
    return carry::sub_in(0, 0) != 0;
}

INLINE Limbs256 select_limbs(bool first, const Limbs256& a, const Limbs256& b) {
    Limbs256 chosen;
    unrolled<8>([&](auto j) { chosen.limb[j] = first ? a.limb[j] : b.limb[j]; });
    return chosen;
}

// Adds row[FIRST] * factor at sum[AT], row[FIRST + 2] * factor at sum[AT + 2], and so on for COUNT
// products. The carry flag goes in with CARRY_IN, and always comes out.
template <int COUNT, int FIRST, int AT, bool CARRY_IN = false>
INLINE void mad_chain(u32* sum, const Limbs256& row, u32 factor) {
    unrolled<COUNT>([&](auto k) {
        if constexpr (k > 0 || CARRY_IN) {
            carry::mad_through(sum[AT + 2 * k], sum[AT + 2 * k + 1], row.limb[FIRST + 2 * k],
                               factor);
        } else {
            carry::mad_out(sum[AT], sum[AT + 1], row.limb[FIRST], factor);
        }
    });
}

// A sum of products modulo 2^256, at half the cost of whole ones. Both arrays go by position.
struct LowProducts {
    u32 even[8] = {};
    u32 odd[8] = {};

    INLINE void add(const Limbs256& a, const Limbs256& b) {
        unrolled<8>([&](auto i) {
            constexpr int EVEN = i + i % 2, ODD = i + 1 - i % 2;
            mad_chain<(8 - EVEN) / 2, EVEN - i, EVEN>(even, a, b.limb[i]);
            mad_chain<(7 - ODD) / 2, ODD - i, ODD>(odd, a, b.limb[i]);
            if constexpr (ODD < 7) {
                carry::mad_low_in(odd[7], a.limb[7 - i], b.limb[i]);
            } else {
                odd[7] += a.limb[7 - i] * b.limb[i];
            }
        });
    }

    INLINE Limbs256 sum() const {
        Limbs256 total;
        total.limb[0] = even[0];
        total.limb[1] = carry::add_out(even[1], odd[1]);
        unrolled<6, 2>([&](auto j) { total.limb[j] = carry::add_through(even[j], odd[j]); });
        return total;
    }
};

// floor(a * b / 2^256 - e) for some e below 2^-28: products below position 6 are left out.
INLINE Limbs256 high_product(const Limbs256& a, const Limbs256& b) {
    u32 sums[2][16] = {};
    unrolled<8>([&](auto row) {
        unrolled<2>([&](auto parity) {
            constexpr int I = decltype(row)::value, START = I > 6 ? I : 6;
            constexpr int FIRST = START + (START + parity) % 2, LAST = I + 7 - (I + 7 + parity) % 2;
            mad_chain<(LAST - FIRST) / 2 + 1, FIRST - I, FIRST>(sums[parity], a, b.limb[I]);
            // A chain that ends on limbs that no product has touched cannot carry out.
            if constexpr (I > 0 && LAST == I + 6) sums[parity][LAST + 2] = carry::add_in(0, 0);
        });
    });
    Limbs256 high;
    carry::add_out(sums[0][7], sums[1][7]);
    unrolled<8>([&](auto j) { high.limb[j] = carry::add_through(sums[0][8 + j], sums[1][8 + j]); });
    return high;
}

}  // namespace provium
