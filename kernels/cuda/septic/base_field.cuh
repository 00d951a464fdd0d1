// KoalaBear's inverses and square roots, by addition chains: each takes a fixed number of steps.
#pragma once

#include "field/koalabear.cuh"

namespace provium::septic {

using F = KoalaBear;
static_assert(F::P - 1 == 127 << 24, "the addition chains are those of this prime");

// a^63.
INLINE u32 power_63(u32 a) {
    const u32 a3 = F::mul(F::mul(a, a), a);
    const u32 a7 = F::mul(F::mul(a3, a3), a);
    return F::mul(square_times<F, 3>(a7), a7);
}

// a^(P - 2), whose exponent is six ones, a zero and 24 ones.
INLINE u32 reciprocal(u32 a) {
    const u32 six_ones = power_63(a);
    u32 power = F::mul(six_ones, six_ones);
    unrolled<4>([&](auto) { power = F::mul(square_times<F, 6>(power), six_ones); });
    return power;
}

// Euler's criterion. It is false for zero.
INLINE bool is_square(u32 a) {
    return square_times<F, 23>(F::mul(square_times<F, 1>(power_63(a)), a)) == F::ONE;
}

// At compile time: the stored word of g^exponent, where g = 3^127 has order 2^24.
CONSTEXPR u32 root_of_unity(u64 exponent) {
    return F::word_of(Plain<F::P>::power(3, 127 * exponent));
}

// 1/s for one of the two s whose square is `a`, which must be a square and not zero.
//
// This is Tonelli and Shanks' method. Throughout, root^2 * a = error, which is g^(2e) for an e of
// 23 bits. Each step reads the lowest unknown bits of e off a power of `error`, and cancels them.
INLINE u32 reciprocal_root(u32 a) {
    u32 root = power_63(a);
    u32 error = F::mul(F::mul(root, root), a);
    unrolled<6>([&](auto step) {
        constexpr int KNOWN = 4 * decltype(step)::value;
        constexpr int BITS = KNOWN == 20 ? 3 : 4;
        // A root of unity of order up to 2^BITS, which shows the digit.
        const u32 power = square_times<F, 23 - KNOWN - BITS>(error);
        u32 correction = F::ONE;
        unrolled<(1 << BITS) - 1, 1>([&](auto digit) {
            constexpr u64 DIGIT = decltype(digit)::value;
            constexpr u32 SHOWN = root_of_unity(DIGIT << (24 - BITS));
            constexpr u32 CANCELS = root_of_unity((1 << 24) - (DIGIT << KNOWN));
            if (power == SHOWN) correction = CANCELS;
        });
        root = F::mul(root, correction);
        error = F::mul(error, F::mul(correction, correction));
    });
    return root;
}

}  // namespace provium::septic
