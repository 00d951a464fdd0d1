// The interface of a prime field, and what follows from it for every field.
//
// A result is canonical, and so must an operand be unless this says otherwise. A *stored word* is
// what a caller's buffer may hold. Only in Goldilocks can it be other than canonical.
//   Value              an element, as it lies in memory. `Value{}` is zero.
//   one, add, sub
//   canonical, is_zero   take a stored word.
//   mul                takes any word on the left, and a stored word or a Factor on the right.
//   Factor             a value that `prepare` has made cheaper to multiply by.
//   inverse            gives zero for zero, and ends whatever the words.
//
// The fields of one word, which can be the base of an `Extension`, also have:
//   P                  the modulus.
//   word_of            at compile time, the canonical word of an integer.
//   from_integer       the stored word of an integer.
//   to_integer, neg, halve
//   Dot                a sum of a few products, counted at compile time, that is reduced once.
//   Sum                the same for any number of products. `add` takes one or two.
//
// `Lazy` is the field with lazy reduction, as the NTT computes in it:
//   Value              an element in registers or memory. It need not be canonical.
//   Twiddle            a factor that `twiddle` has prepared for repeated use.
//   Unreduced          an element between butterflies. `widen` makes one and `settle` ends it.
//   mul                takes any Value on the left. On the right it takes a Twiddle, or a Value
//                      that is canonical or a product that has been through `factor`.
//   zero, canonical, butterfly
//
// The fields of curves' coordinates have the interface of coordinate.cuh instead.
#pragma once

#include "base/base.cuh"

namespace provium {

template <class F, class Value = typename F::Value>
INLINE Value add_stored(const Value& a, const Value& b) {
    return F::add(F::canonical(a), F::canonical(b));
}

template <class F, class Value = typename F::Value>
INLINE Value sub_stored(const Value& a, const Value& b) {
    return F::sub(F::canonical(a), F::canonical(b));
}

// base^exponent, by square-and-multiply.
template <class F, class Exponent>
INLINE typename F::Value power(typename F::Value base, Exponent exponent) {
    auto result = F::one();
#pragma unroll 1
    for (; exponent != 0; exponent >>= 1, base = F::mul(base, base)) {
        if (exponent & 1) result = F::mul(result, base);
    }
    return result;
}

// a^(2^COUNT).
template <class F, int COUNT>
INLINE typename F::Value square_times(typename F::Value a) {
    unrolled<COUNT>([&](auto) { a = F::mul(a, a); });
    return a;
}

// COUNT * a. Up to three additions are cheaper than a product.
template <class F, int COUNT>
INLINE typename F::Value multiple(typename F::Value a) {
    static_assert(COUNT > 0);
    if constexpr (COUNT == 1) {
        return a;
    } else if constexpr (COUNT <= 5) {
        return F::add(multiple<F, COUNT - COUNT / 2>(a), multiple<F, COUNT / 2>(a));
    } else {
        constexpr typename F::Value WORD = F::word_of(COUNT);
        return F::mul(a, WORD);
    }
}

// Arithmetic on the integers below P, outside Montgomery form, for constants that the compiler
// derives.
template <u64 P>
struct Plain {
    static CONSTEXPR u64 of(i64 a) { return a < 0 ? P - static_cast<u64>(-a) : a; }

    static CONSTEXPR u64 add(u64 a, u64 b) { return a < P - b ? a + b : a - (P - b); }

    static CONSTEXPR u64 mul(u64 a, u64 b) { return static_cast<unsigned __int128>(a) * b % P; }

    static CONSTEXPR u64 power(u64 base, u64 exponent) {
        u64 result = 1;
        for (; exponent != 0; exponent >>= 1, base = mul(base, base)) {
            if (exponent & 1) result = mul(result, base);
        }
        return result;
    }
};

}  // namespace provium
