// The prime field of a curve's coordinates, in Montgomery form with R = 2^32N, as arkworks has it.
// Reduction is lazy: a value is below 2p, and only `canonical` brings it below p.
#pragma once

#include "field/products.cuh"

namespace provium {

template <class Prime>
struct CoordinateField {
    static_assert(FITS_RADIX<Prime, 5>, "a product has no final subtraction, which needs 5p < R");

    static constexpr int N = LIMBS<Prime>;
    static constexpr u32 LOWEST_LIMB = Prime::VALUE.limb[0];
    using Value = Limbs<N>;

    // Whether all lanes of a warp must take each product together.
    static constexpr bool IS_CONVERGENT = false;

    static INLINE Value one() { return MODULUS<Prime>.one; }

    static INLINE Value canonical(const Value& a) { return below(a, MODULUS<Prime>.value); }

    // From below 4p to a value.
    static INLINE Value settle(const Value& a) { return below(a, MODULUS<Prime>.doubled); }

    // The lowest limb nearly always decides.
    static INLINE bool is_zero(const Value& a) {
        if (a.limb[0] != 0 && a.limb[0] != MODULUS<Prime>.value.limb[0]) return false;
        const Value reduced = canonical(a);
        u32 any = 0;
        unrolled<N>([&](auto j) { any |= reduced.limb[j]; });
        return any == 0;
    }

    static INLINE Value add(const Value& a, const Value& b) { return settle(add_limbs(a, b)); }

    static INLINE Value sub(const Value& a, const Value& b) {
        Value difference;
        if (sub_limbs(difference, a, b)) difference = add_limbs(difference, MODULUS<Prime>.doubled);
        return difference;
    }

    // For 0 it is 2p, which does no harm in a product or on the right of a difference.
    static INLINE Value negated(const Value& a) {
        Value difference;
        sub_limbs(difference, MODULUS<Prime>.doubled, a);
        return difference;
    }

    // If `b` is only below 4p, so is the result.
    static INLINE Value mul(const Value& a, const Value& b) {
        return reducer<Prime>().product(a, b);
    }

    static INLINE Value square(const Value& a) { return reducer<Prime>().square(a); }

    // ab - cd, with one reduction.
    static INLINE Value cross(const Value& a, const Value& b, const Value& c, const Value& d) {
        return settle(reducer<Prime>().product(a, b, c, negated(d)));
    }

    // a / R, which is at most p plus the high half of `a`, modulo R.
    static INLINE Value reduce(const Limbs<2 * N>& a) {
        return add_limbs(reducer<Prime>().reduce(limbs_of<N, 0>(a)), limbs_of<N, N>(a));
    }

    // The value of a number between -p and 2p, in two's complement.
    static INLINE Value lift(const Value& a) {
        return static_cast<i32>(a.limb[N - 1]) < 0 ? add_limbs(a, MODULUS<Prime>.value) : a;
    }

    // a^(p - 2), which is 0 for 0.
    static __device__ __noinline__ Value inverse(Value a) {
        static_assert(LOWEST_LIMB >= 2, "p - 2 must borrow from no other limb");
        Value power = one();
#pragma unroll 1
        for (int bit = 32 * N - 1; bit >= 0; bit--) {
            const u32 limb = MODULUS<Prime>.value.limb[bit / 32] - (bit < 32 ? 2 : 0);
            power = square(power);
            if (limb >> bit % 32 & 1) power = mul(power, a);
        }
        return power;
    }
};

// The same field with each product behind a call, for a fraction of the code.
template <class Field>
struct Outlined : Field {
    using Value = typename Field::Value;

    static __device__ __noinline__ Value mul(Value a, Value b) { return Field::mul(a, b); }

    static __device__ __noinline__ Value square(Value a) { return Field::square(a); }

    static INLINE Value cross(const Value& a, const Value& b, const Value& c, const Value& d) {
        return Field::sub(mul(a, b), mul(c, d));
    }
};

}  // namespace provium
