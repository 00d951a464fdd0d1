// Prime fields below 2^255 in Montgomery form with R = 2^256, laid out as arkworks' are, with the
// interface of field.cuh.
#pragma once

#include "field/field.cuh"
#include "field/limbs256.cuh"
#include "field/products.cuh"

namespace provium {

template <class Prime>
struct Monty256 {
    static_assert(LIMBS<Prime> == 8 && FITS_RADIX<Prime, 2>);

    // Where 4p is below R a value may be anything below 4p, which saves half of the conditional
    // subtractions. Otherwise it is canonical.
    struct Lazy {
        using Value = Limbs256;

        // The flag is always known at compile time. A *narrow* value is below 2p, as products are.
        struct Unreduced {
            Limbs256 value;
            bool is_narrow;
        };

        // Shoup's pair: the factor outside Montgomery form, and floor(factor * 2^256 / p).
        struct Twiddle {
            Limbs256 quotient;
            Limbs256 factor;
        };

        static INLINE Value zero() { return {}; }

        static INLINE Value canonical(const Value& a) {
            return HAS_ROOM ? below(below_2p(a), modulus()) : a;
        }

        static INLINE Value factor(const Value& a) { return HAS_ROOM ? below(a, modulus()) : a; }

        // The running sum stays below 2p * 2^32 because `b` is below p.
        static INLINE Value mul(const Value& a, const Value& b) {
            return finish_product(reducer<Prime>().product(b, a));
        }

        static INLINE Twiddle twiddle(const Value& a) {
            LowProducts quotient;
            quotient.add(a, MODULUS<Prime>.negated_inverse);
            return {quotient.sum(), factor(mul(a, Value{{1}}))};
        }

        // Shoup's method: three half products, which are four fifths of a Montgomery product.
        static INLINE Value mul(const Value& a, const Twiddle& w) {
            const Limbs256 multiple = high_product(a, w.quotient);
            LowProducts remainder;
            remainder.add(MODULUS<Prime>.negated, multiple);
            remainder.add(a, w.factor);
            return finish_product(remainder.sum());
        }

        static INLINE Unreduced widen(const Value& a) { return {a, false}; }

        static INLINE Unreduced widen(const Value& a, const Twiddle& w) {
            return {mul(a, w), true};
        }

        static INLINE Unreduced mul(const Unreduced& a, const Twiddle& w) {
            return widen(a.value, w);
        }

        static INLINE Value narrow(const Value& a) { return HAS_ROOM ? below_2p(a) : a; }

        // Every kind of product comes out below 2p.
        static INLINE Value finish_product(const Limbs256& a) {
            return HAS_ROOM ? a : below(a, modulus());
        }

        static INLINE Value settle(const Unreduced& a) { return a.value; }

        // (a, b) becomes (a + b, a - b).
        static INLINE void butterfly(Unreduced& a, Unreduced& b) {
            Value difference;
            if constexpr (HAS_ROOM) {
                const Value x = a.is_narrow ? a.value : below_2p(a.value);
                const Value y = b.is_narrow ? b.value : below_2p(b.value);
                sub_limbs(difference, x, y);
                a = {add_limbs(x, y), false};
                b = {add_limbs(difference, MODULUS<Prime>.doubled), false};
            } else {
                const bool borrowed = sub_limbs(difference, a.value, b.value);
                a.value = below(add_limbs(a.value, b.value), modulus());
                b.value = select_limbs(borrowed, add_limbs(difference, modulus()), difference);
            }
        }

      private:
        static constexpr bool HAS_ROOM = FITS_RADIX<Prime, 4>;

        // From below 4p to below 2p.
        static INLINE Value below_2p(const Value& a) { return below(a, MODULUS<Prime>.doubled); }
    };

    using Value = Limbs256;
    using Factor = typename Lazy::Twiddle;

    static INLINE const Value& modulus() { return MODULUS<Prime>.value; }

    static INLINE Value one() { return radix_power<1>(); }

    static INLINE Value canonical(const Value& a) { return a; }

    static INLINE Value from_integer(u64 integer) {
        const Value limbs{{static_cast<u32>(integer), static_cast<u32>(integer >> 32)}};
        return mul(limbs, radix_power<2>());
    }

    // The integer of any words, which is at most p.
    static INLINE Limbs256 to_integer(const Value& a) { return reducer<Prime>().reduce(a); }

    static INLINE Factor prepare(const Value& a) { return Lazy::twiddle(a); }

    static INLINE bool is_zero(const Value& a) {
        u32 bits = 0;
        unrolled<8>([&](int j) { bits |= a.limb[j]; });
        return bits == 0;
    }

    static INLINE Value add(const Value& a, const Value& b) {
        return below(add_limbs(a, b), modulus());
    }

    static INLINE Value sub(const Value& a, const Value& b) {
        Value difference;
        const bool borrowed = sub_limbs(difference, a, b);
        return select_limbs(borrowed, add_limbs(difference, modulus()), difference);
    }

    template <class ValueOrFactor>
    static INLINE Value mul(const Value& a, const ValueOrFactor& b) {
        return Lazy::factor(Lazy::mul(a, b));
    }

    // Kaliski's binary GCD, whose rounds need no reduction. For the stored word x it keeps
    // x * s = v * 2^k and x * r = -u * 2^k modulo p, both up to one sign, and u * s + v * r = p. As
    // u stays odd, each round takes a bit from u or v, until they are 1 and 0.
    static INLINE Value inverse(Value v) {
        Value u = modulus(), r{}, s{{1}};
        u32 k = 0;
        bool is_negated = true;
#pragma unroll 1
        while (!is_zero(v)) {
            const u32 zeros = __clz(__brev(v.limb[0]));
            v = shifted_right(v, zeros);
            r = shifted_left(r, zeros);
            k += zeros;
            if (zeros == 32) continue;
            Value above, under;
            const bool swaps = sub_limbs(above, v, u);
            sub_limbs(under, u, v);
            const Value sum = add_limbs(r, s);
            u = select_limbs(swaps, v, u);
            r = select_limbs(swaps, s, r);
            v = select_limbs(swaps, under, above);
            s = sum;
            is_negated ^= swaps;
        }
        // The result's word is 2^512 / x. Half of the missing power of two fits a value.
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            const u32 bit = (512 - k + half) / 2;
            Value power;
            unrolled<8>([&](int j) { power.limb[j] = j == bit / 32 ? 1u << bit % 32 : 0; });
            r = mul(r, mul(power, radix_power<2>()));
        }
        return is_negated ? sub({}, r) : r;
    }

  private:
    // R^EXPONENT modulo p, as immediate operands.
    template <int EXPONENT>
    static INLINE Value radix_power() {
        constexpr Value POWER = derive::radix_power(Prime::VALUE, EXPONENT);
        return POWER;
    }

    // Both take 0 to 32 bits.
    static INLINE Value shifted_right(Value a, u32 bits) {
        unrolled<7>([&](int j) { a.limb[j] = __funnelshift_rc(a.limb[j], a.limb[j + 1], bits); });
        a.limb[7] = high_bits(a.limb[7], bits);
        return a;
    }

    static INLINE Value shifted_left(const Value& a, u32 bits) {
        Value shifted{{__funnelshift_lc(0, a.limb[0], bits)}};
        unrolled<7, 1>(
            [&](int j) { shifted.limb[j] = __funnelshift_lc(a.limb[j - 1], a.limb[j], bits); });
        return shifted;
    }
};

}  // namespace provium
