// Prime fields below 2^255 in Montgomery form, laid out as arkworks' are, with the interface
// described in monty31.cuh. Values are canonical, except that where 4p is below 2^256 they may be
// anything below 4p, which saves half of the conditional subtractions.
#pragma once

#include "field/limbs256.cuh"

namespace provium {

// A prime p, with 2p, and -p and -1/p modulo 2^256. It lies in constant memory, where ptxas cannot
// see that some limbs are 0, 1 or -1: it would replace their wide multiply-adds by slower
// sequences.
struct Modulus256 {
    Limbs256 value;
    Limbs256 doubled;
    Limbs256 negated;
    Limbs256 negated_inverse;
};

// `Prime::get()` gives the Modulus256, and `Prime::HAS_ROOM` says whether 4p is below 2^256.
template <class Prime>
struct Monty256 {
    using Value = Limbs256;

    // The flag is always known at compile time. A product is below 2p.
    struct Lazy {
        Limbs256 value;
        bool is_product;
    };

    // Shoup's pair: the factor outside Montgomery form, and floor(factor * 2^256 / p).
    struct Twiddle {
        Limbs256 quotient;
        Limbs256 factor;
    };

    static INLINE Value zero() { return {}; }

    static INLINE Value canonical(const Value& a) {
        return Prime::HAS_ROOM ? below(halved(a), Prime::get().value) : a;
    }

    static INLINE Value factor(const Value& a) {
        return Prime::HAS_ROOM ? below(a, Prime::get().value) : a;
    }

    // Word-by-word Montgomery multiplication. The sum stays below 2p * 2^32 because `a` is below p.
    static INLINE Value mul(const Value& b, const Value& a) {
        RunningSum<8> sum;
        unrolled<8>([&](auto i) {
            if constexpr (i > 0) sum.drop_limb();
            sum.add_row<(i > 0)>(a, b.limb[i]);
            const u32 multiple = sum.even.limb[0] * Prime::get().negated_inverse.limb[0];
            sum.add_row<false>(Prime::get().value, multiple);
        });
        return finish_product(sum.high_limbs());
    }

    static INLINE Twiddle twiddle(const Value& a) {
        LowProducts quotient;
        quotient.add(a, Prime::get().negated_inverse);
        return {quotient.sum(), factor(mul(a, Value{{1}}))};
    }

    // Three half products, which are four fifths of the work of a Montgomery product.
    static INLINE Value mul(const Value& a, const Twiddle& w) {
        const Limbs256 multiple = high_product(a, w.quotient);
        LowProducts remainder;
        remainder.add(Prime::get().negated, multiple);
        remainder.add(a, w.factor);
        return finish_product(remainder.sum());
    }

    static INLINE Lazy widen(const Value& a) { return {a, false}; }

    static INLINE Lazy widen(const Value& a, const Twiddle& w) { return {mul(a, w), true}; }

    static INLINE Lazy mul(const Lazy& a, const Twiddle& w) { return widen(a.value, w); }

    static INLINE Value settle(const Lazy& a) { return a.value; }

    // (a, b) becomes (a + b, a - b).
    static INLINE void butterfly(Lazy& a, Lazy& b) {
        Value difference;
        if constexpr (Prime::HAS_ROOM) {
            const Value x = a.is_product ? a.value : halved(a.value);
            const Value y = b.is_product ? b.value : halved(b.value);
            sub_limbs(difference, x, y);
            a = {add_limbs(x, y), false};
            b = {add_limbs(difference, Prime::get().doubled), false};
        } else {
            const bool borrowed = sub_limbs(difference, a.value, b.value);
            a.value = below(add_limbs(a.value, b.value), Prime::get().value);
            b.value = select_limbs(borrowed, add_limbs(difference, Prime::get().value), difference);
        }
    }

  private:
    // From below 4p to below 2p.
    static INLINE Value halved(const Value& a) { return below(a, Prime::get().doubled); }

    // Both kinds of product come out below 2p.
    static INLINE Value finish_product(const Limbs256& a) {
        return Prime::HAS_ROOM ? a : below(a, Prime::get().value);
    }
};

static __constant__ Modulus256 BN254_SCALAR = {
    {{0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848, 0x8181585d, 0xb85045b6, 0xe131a029,
      0x30644e72}},
    {{0xe0000002, 0x87c3eb27, 0xf372e122, 0x5067d090, 0x0302b0ba, 0x70a08b6d, 0xc2634053,
      0x60c89ce5}},
    {{0x0fffffff, 0xbc1e0a6c, 0x86468f6e, 0xd7cc17b7, 0x7e7ea7a2, 0x47afba49, 0x1ece5fd6,
      0xcf9bb18d}},
    {{0xefffffff, 0xc2e1f593, 0x4c6911b3, 0x6586864b, 0x99062391, 0xe39a9828, 0x0d8341b2,
      0x73f82f1d}},
};

struct Bn254ScalarPrime {
    static constexpr bool HAS_ROOM = true;
    static INLINE const Modulus256& get() { return BN254_SCALAR; }
};

static __constant__ Modulus256 BLS12_381_SCALAR = {
    {{0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402, 0x09a1d805, 0x3339d808, 0x299d7d48,
      0x73eda753}},
    {{0x00000002, 0xfffffffe, 0xfffcb7fd, 0xa77b4805, 0x1343b00a, 0x6673b010, 0x533afa90,
      0xe7db4ea6}},
    {{0xffffffff, 0x00000000, 0x0001a401, 0xac425bfd, 0xf65e27fa, 0xccc627f7, 0xd66282b7,
      0x8c1258ac}},
    {{0xffffffff, 0xfffffffe, 0xfffe5bfd, 0x53ba5bff, 0x0004ec06, 0x181b2c17, 0xd7bf2839,
      0x3d443ab0}},
};

struct Bls12_381ScalarPrime {
    static constexpr bool HAS_ROOM = false;
    static INLINE const Modulus256& get() { return BLS12_381_SCALAR; }
};

using Bn254Fr = Monty256<Bn254ScalarPrime>;
using Bls12_381Fr = Monty256<Bls12_381ScalarPrime>;

}  // namespace provium
