// Provium's fields, for kernels of your own. This needs C++17.
//
// Each type lies in memory as the Rust type of its name does, and as Plonky3's or arkworks' does.
// So a kernel takes the address of a buffer of such elements as a pointer to this type.
//
// The public members of `provium::Field` and the five names for it are stable. Nothing in
// `provium::detail` is.
#pragma once

#pragma push_macro("INLINE")
#pragma push_macro("CONSTEXPR")
#undef INLINE
#undef CONSTEXPR

namespace provium::detail {

#include "field/babybear.cuh"
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"

}  // namespace provium::detail

namespace provium {

// An element of a prime field. As with `int`, one that is declared without a value has none.
template <class F, class Integer>
class Field {
  public:
    Field() = default;

    static INLINE Field zero() { return of({}); }

    static INLINE Field one() { return of(F::one()); }

    // Any integer, modulo p.
    static INLINE Field from_integer(Integer integer) {
        return of(F::canonical(F::from_integer(integer)));
    }

    // From 0 to p - 1. The 256-bit fields lack this.
    INLINE Integer to_integer() const { return F::to_integer(value()); }

    // That of zero is zero.
    INLINE Field inverse() const { return of(F::inverse(value())); }

    INLINE Field pow(unsigned long long exponent) const {
        return of(detail::provium::power<F>(value(), exponent));
    }

    INLINE Field operator+(const Field& other) const { return of(F::add(value(), other.value())); }

    INLINE Field operator-(const Field& other) const { return of(F::sub(value(), other.value())); }

    INLINE Field operator*(const Field& other) const { return of(F::mul(word, other.word)); }

    INLINE Field operator-() const { return zero() - *this; }

    INLINE Field& operator+=(const Field& other) { return *this = *this + other; }

    INLINE Field& operator-=(const Field& other) { return *this = *this - other; }

    INLINE Field& operator*=(const Field& other) { return *this = *this * other; }

    INLINE bool operator==(const Field& other) const { return F::is_zero((*this - other).word); }

    INLINE bool operator!=(const Field& other) const { return !(*this == other); }

  private:
    using Word = typename F::Value;

    static INLINE Field of(const Word& word) {
        Field element;
        element.word = word;
        return element;
    }

    INLINE Word value() const { return F::canonical(word); }

    Word word;
};

using BabyBear = Field<detail::provium::BabyBear, unsigned int>;
using KoalaBear = Field<detail::provium::KoalaBear, unsigned int>;
using Goldilocks = Field<detail::provium::Goldilocks, unsigned long long>;
using Bn254Fr = Field<detail::provium::Bn254Fr, unsigned long long>;
using Bls12_381Fr = Field<detail::provium::Bls12_381Fr, unsigned long long>;

}  // namespace provium

#pragma pop_macro("CONSTEXPR")
#pragma pop_macro("INLINE")
