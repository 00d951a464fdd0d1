// A prime of several limbs, and the constants of Montgomery arithmetic that follow from it. The
// radix R is 2^32N.
//
// A `Prime` is a type with a member `VALUE`, the Limbs<N> of an odd prime below R / 2.
#pragma once

#include "field/limbs.cuh"

namespace provium {

// Integer arithmetic for the compiler, which has no carry flag.
namespace derive {

// The number that has these lowercase hexadecimal digits, eight for each limb.
template <int SIZE, int N = SIZE / 8>
CONSTEXPR Limbs<N> from_hex(const char (&digits)[SIZE]) {
    static_assert(SIZE == 8 * N + 1);
    Limbs<N> number{};
    for (int i = 0; i < 8 * N; ++i) {
        const char digit = digits[8 * N - 1 - i];
        const u32 value = digit <= '9' ? digit - '0' : digit - 'a' + 10;
        number.limb[i / 8] |= value << 4 * (i % 8);
    }
    return number;
}

// a + b modulo R.
template <int N>
CONSTEXPR Limbs<N> sum(Limbs<N> a, const Limbs<N>& b) {
    u64 carry = 0;
    for (int j = 0; j < N; ++j) {
        carry += u64{a.limb[j]} + b.limb[j];
        a.limb[j] = static_cast<u32>(carry);
        carry >>= 32;
    }
    return a;
}

// R - a.
template <int N>
CONSTEXPR Limbs<N> negated(Limbs<N> a) {
    for (u32& limb : a.limb) limb = ~limb;
    return sum(a, Limbs<N>{{1}});
}

// R^exponent modulo p, by doubling.
template <int N>
CONSTEXPR Limbs<N> radix_power(const Limbs<N>& p, int exponent) {
    const Limbs<N> minus_p = negated(p);
    Limbs<N> power{{1}};
    for (int bit = 0; bit < 32 * N * exponent; ++bit) {
        power = sum(power, power);
        const Limbs<N> less = sum(power, minus_p);
        const bool is_negative = less.limb[N - 1] >> 31;
        if (!is_negative) power = less;
    }
    return power;
}

// -1/p modulo R: the x for which 1 + xp is a multiple of R, found a bit at a time.
template <int N>
CONSTEXPR Limbs<N> negated_inverse(const Limbs<N>& p) {
    Limbs<N> x{}, total{{1}}, shifted = p;
    for (int bit = 0; bit < 32 * N; ++bit, shifted = sum(shifted, shifted)) {
        if ((total.limb[bit / 32] >> bit % 32 & 1) == 0) continue;
        x.limb[bit / 32] |= 1u << bit % 32;
        total = sum(total, shifted);
    }
    return x;
}

}  // namespace derive

template <class Prime>
constexpr int LIMBS = sizeof(Prime::VALUE) / sizeof(u32);

// Whether COUNT * p is below R, as far as the top limb tells.
template <class Prime, int COUNT>
constexpr bool FITS_RADIX = COUNT * (u64{Prime::VALUE.limb[LIMBS<Prime> - 1]} + 1) <= u64{1} << 32;

template <int N>
struct Modulus {
    Limbs<N> value;
    Limbs<N> doubled;
    // -p and -1/p modulo R.
    Limbs<N> negated;
    Limbs<N> negated_inverse;
    // R modulo p.
    Limbs<N> one;

    static CONSTEXPR Modulus of(const Limbs<N>& p) {
        return {p, derive::sum(p, p), derive::negated(p), derive::negated_inverse(p),
                derive::radix_power(p, 1)};
    }
};

// It lies in constant memory, where ptxas cannot see that some limbs are 0, 1 or -1: it would
// replace their wide multiply-adds by slower sequences.
template <class Prime>
static __constant__ Modulus<LIMBS<Prime>> MODULUS = Modulus<LIMBS<Prime>>::of(Prime::VALUE);

}  // namespace provium
