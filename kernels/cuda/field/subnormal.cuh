// Products modulo a 31-bit prime whose quotients come from the FP64 pipe, in place of a high or
// wide multiply. They pay only where FP64 runs at the rate of integer multiply-adds.
//
// The bits of an integer a below 2^52, read as a double, are the subnormal number a * 2^-1074, and
// GPUs compute with subnormals at full speed. So with no conversion, and rounding toward zero,
//   a sum of two such doubles is the exact sum of the integers, and
//   a product with a double r is the integer floor(a * r).
// Here an *integer* is such a double.
//
// Why the products are exact: for any whole q, ab - qP is congruent to ab. If q is floor(ab / P -
// e) with e >= 0, it lies in [0, P + eP). While that is below 2^32, the low words of a, b and q
// give all of it. Every estimate here errs downward, by a known share of ab / P.
#pragma once

#include "base/base.cuh"

namespace provium::subnormal {

INLINE u32 low_word(double integer) {
    return __double2loint(integer);
}

// numerator / P, too small by less than 2^-51 of it. Its two roundings add less than 2^-52.
template <u32 P>
CONSTEXPR double ratio(u32 numerator) {
    return static_cast<double>(numerator) / P * (1 - 0x1p-52);
}

// 2^1030 / sqrt(P), too small by less than 2^-52 of it.
template <u32 P>
CONSTEXPR double inverse_root() {
    using Wide = unsigned __int128;
    const Wide square = (Wide{1} << 127) / P << 9;
    u64 root = 0;
    for (int bit = 52; bit >= 0; --bit) {
        const u64 larger = root | u64{1} << bit;
        if (Wide{larger} * larger <= square) root = larger;
    }
    return root * 0x1p962;
}

// a * b + addend - qP, given an estimate of b / P. If that is too small by the share s, the result
// is below addend + P + s * a * b.
template <u32 P>
INLINE u32 product(double a, u32 b, double b_over_p, u32 addend = 0) {
    return low_word(a) * b + addend + low_word(__dmul_rz(a, b_over_p)) * (0u - P);
}

// An integer with its quotient by sqrt(P), for products in which neither factor is a constant.
template <u32 P>
struct Factor {
    u32 low;
    // The integer times 2^-44 / sqrt(P), too small by less than 2^-51 of it.
    double over_root;

    INLINE explicit Factor(double integer) : low(low_word(integer)) {
        constexpr double SCALE = inverse_root<P>();
        over_root = __dmul_rz(integer, SCALE);
    }

    // Below addend + P + 2^-50 * a * b, for a * b below 2^52 * P. The last place of 2^-36 is worth
    // 2^-88, so adding it leaves the quotient in the low word.
    INLINE u32 times(const Factor& other, u32 addend = 0) const {
        const double quotient = __fma_rz(over_root, other.over_root, 0x1p-36);
        return low * other.low + addend + low_word(quotient) * (0u - P);
    }
};

// word / P, too small by less than 2^-50 of it.
template <u32 P>
INLINE double over_p(u32 word) {
    constexpr double INVERSE = ratio<P>(1);
    const double biased = __hiloint2double(0x43300000, word);
    return __fma_rz(biased, INVERSE, -0x1p52 * INVERSE);
}

// An integer below 2^32. The compiler must not know that its high word is zero, or it would spend a
// move on that before each product.
struct Word {
    double integer;

    INLINE u32 get() const { return low_word(integer); }

    INLINE double set(u32 word) {
        return integer = __hiloint2double(__double2hiint(integer), word);
    }

    // Becomes its `product` by b, whose quotient must be below 2^32.
    template <u32 P>
    INLINE void multiply(u32 b, double b_over_p, u32 addend = 0) {
        const u32 low = get() * b + addend;
        integer = __dmul_rz(integer, b_over_p);
        set(low + get() * (0u - P));
    }
};

}  // namespace provium::subnormal
