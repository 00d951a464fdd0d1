// The halves of 256-bit products that Shoup's method needs.
#pragma once

#include "field/limbs.cuh"

namespace provium {

using Limbs256 = Limbs<8>;

// A sum of products modulo 2^256, at half the cost of whole ones. Both arrays go by position.
struct LowProducts {
    u32 even[8] = {};
    u32 odd[8] = {};

    INLINE void add(const Limbs256& a, const Limbs256& b) {
        unrolled<8>([&](auto i) {
            constexpr int EVEN = i + i % 2;
            constexpr int ODD = i + 1 - i % 2;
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
            constexpr int I = decltype(row)::value;
            constexpr int START = I > 6 ? I : 6;
            constexpr int FIRST = START + (START + parity) % 2;
            constexpr int LAST = I + 7 - (I + 7 + parity) % 2;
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
