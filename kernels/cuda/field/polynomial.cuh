// The modulus of an extension field, and the constants that the compiler derives from it.
#pragma once

#include "field/field.cuh"

namespace provium {

// A monic polynomial, by its other coefficients from the constant one up. X^3 - X - 1 is
// Monic<-1, -1, 0>.
template <int... COEFFICIENTS>
struct Monic {
    static constexpr int DEGREE = sizeof...(COEFFICIENTS);

    static CONSTEXPR int coefficient(int i) {
        constexpr int ALL[] = {COEFFICIENTS...};
        return ALL[i];
    }
};

// Whether M has only even powers of X.
template <class M>
CONSTEXPR bool is_even() {
    for (int i = 1; i < M::DEGREE; i += 2) {
        if (M::coefficient(i) != 0) return false;
    }
    return M::DEGREE % 2 == 0;
}

// An even M as a polynomial in X^2.
template <class M>
struct InSquare {
    static constexpr int DEGREE = M::DEGREE / 2;

    static CONSTEXPR int coefficient(int i) { return M::coefficient(2 * i); }
};

// Coefficient k of X^n modulo M, over the integers.
template <class M>
CONSTEXPR int monomial_coefficient(int n, int k) {
    int power[M::DEGREE] = {1};
    for (; n > 0; --n) {
        const int top = power[M::DEGREE - 1];
        for (int i = M::DEGREE - 1; i >= 0; --i) {
            power[i] = (i > 0 ? power[i - 1] : 0) - M::coefficient(i) * top;
        }
    }
    return power[k];
}

// A polynomial modulo M, whose coefficients are those of Plain<P>.
template <u64 P, class M>
struct PlainPolynomial {
    static constexpr int D = M::DEGREE;

    u64 at[D];

    CONSTEXPR PlainPolynomial times(const PlainPolynomial& other) const {
        using Z = Plain<P>;
        u64 wide[2 * D - 1] = {};
        for (int i = 0; i < D; ++i) {
            for (int j = 0; j < D; ++j) {
                wide[i + j] = Z::add(wide[i + j], Z::mul(at[i], other.at[j]));
            }
        }
        for (int n = 2 * D - 2; n >= D; --n) {
            for (int k = 0; k < D; ++k) {
                const u64 folded = Z::mul(wide[n], Z::of(-M::coefficient(k)));
                wide[n - D + k] = Z::add(wide[n - D + k], folded);
            }
        }
        PlainPolynomial product{};
        for (int k = 0; k < D; ++k) product.at[k] = wide[k];
        return product;
    }

    CONSTEXPR PlainPolynomial power(u64 exponent) const {
        PlainPolynomial result{{1}}, base = *this;
        for (; exponent != 0; exponent >>= 1, base = base.times(base)) {
            if (exponent & 1) result = result.times(base);
        }
        return result;
    }
};

// X^(P^K) modulo M.
template <u64 P, class M, int K>
constexpr PlainPolynomial<P, M> CONJUGATE_OF_X = CONJUGATE_OF_X<P, M, K - 1>.power(P);
template <u64 P, class M>
constexpr PlainPolynomial<P, M> CONJUGATE_OF_X<P, M, 0> = {{0, 1}};

// The matrix of the K-th power of the Frobenius map: row I is the image of X^I.
template <u64 P, class M, int K, int I>
constexpr PlainPolynomial<P, M> FROBENIUS_ROW = CONJUGATE_OF_X<P, M, K>.power(I);
template <u64 P, class M, int K, int I, int J>
constexpr u64 FROBENIUS_ENTRY = FROBENIUS_ROW<P, M, K, I>.at[J];

}  // namespace provium
