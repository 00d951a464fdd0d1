// The extension of KoalaBear by a root z of z^7 = 3z + 5.
#pragma once

#include "septic/base_field.cuh"

namespace provium::septic {

// The coefficients of 1, z, ..., z^6.
struct Septic {
    u32 at[7];

    // Builds one from coefficient(Constant<0>) to coefficient(Constant<6>).
    template <class Coefficient>
    static INLINE Septic of(Coefficient coefficient) {
        Septic built;
        unrolled<7>([&](auto i) { built.at[i] = coefficient(i); });
        return built;
    }

    INLINE bool is_zero() const {
        return (at[0] | at[1] | at[2] | at[3] | at[4] | at[5] | at[6]) == 0;
    }
};

INLINE Septic operator+(const Septic& a, const Septic& b) {
    return Septic::of([&](int i) { return F::add(a.at[i], b.at[i]); });
}

INLINE Septic operator-(const Septic& a, const Septic& b) {
    return Septic::of([&](int i) { return F::sub(a.at[i], b.at[i]); });
}

INLINE Septic operator*(const Septic& a, u32 scalar) {
    return Septic::of([&](int i) { return F::mul(a.at[i], scalar); });
}

// Coefficient K of a * b. It collects the terms of degree K, five times those of degree K + 7 and
// three times those of degree K + 6. The small multiples are taken of b, where the compiler shares
// them between coefficients, so that each coefficient is a single dot product. A square takes each
// pair of different coefficients once, doubled.
template <int K, bool IS_SQUARE = false>
INLINE u32 product_coefficient(const Septic& a, const Septic& b) {
    F::Dot dot;
    unrolled<7>([&](auto j) {
        u32 factor = 0;
        bool has_factor = false;
        const auto collect = [&](int degree, int weight) {
            const int i = degree - j;
            if (i < 0 || i > (IS_SQUARE ? j : 6)) return;
            const u32 once = IS_SQUARE && i < j ? F::add(b.at[i], b.at[i]) : b.at[i];
            const u32 twice = F::add(once, once), thrice = F::add(twice, once);
            const u32 term = weight == 1 ? once : weight == 3 ? thrice : F::add(thrice, twice);
            factor = has_factor ? F::add(factor, term) : term;
            has_factor = true;
        };
        collect(K, 1);
        collect(K + 7, 5);
        if (K > 0) collect(K + 6, 3);
        if (has_factor) dot.add(a.at[j], factor);
    });
    return dot.finish();
}

INLINE Septic operator*(const Septic& a, const Septic& b) {
    return Septic::of([&](auto k) { return product_coefficient<decltype(k)::value>(a, b); });
}

INLINE Septic square(const Septic& a) {
    return Septic::of([&](auto k) { return product_coefficient<decltype(k)::value, true>(a, a); });
}

// The same field outside Montgomery form, for constants that the compiler derives.
struct PlainSeptic {
    u64 at[7];

    __host__ __device__ constexpr PlainSeptic times(const PlainSeptic& other) const {
        u64 wide[13] = {};
        for (int i = 0; i < 49; ++i) wide[i / 7 + i % 7] += at[i / 7] * other.at[i % 7] % F::P;
        PlainSeptic product{};
        for (int k = 0; k < 7; ++k) {
            const u64 folded = (k < 6 ? 5 * wide[k + 7] : 0) + (k > 0 ? 3 * wide[k + 6] : 0);
            product.at[k] = (wide[k] + folded) % F::P;
        }
        return product;
    }

    __host__ __device__ constexpr PlainSeptic power(u32 exponent) const {
        if (exponent == 0) return {{1}};
        const PlainSeptic half = times(*this).power(exponent / 2);
        return exponent % 2 == 0 ? half : half.times(*this);
    }
};

// z^(P^K), and its I-th power.
template <int K>
constexpr PlainSeptic CONJUGATE_OF_Z = CONJUGATE_OF_Z<K - 1>.power(F::P);
template <>
constexpr PlainSeptic CONJUGATE_OF_Z<0> = {{0, 1}};
template <int K, int I>
constexpr PlainSeptic CONJUGATE_OF_POWER = CONJUGATE_OF_Z<K>.power(I);
template <int K, int I, int J>
constexpr u32 FROBENIUS_ENTRY = F::word_of(CONJUGATE_OF_POWER<K, I>.at[J]);

// a^(P^K), which is linear in the coefficients.
template <int K>
INLINE Septic frobenius(const Septic& a) {
    return Septic::of([&](auto j) {
        F::Dot dot;
        unrolled<6, 1>([&](auto i) {
            dot.add(a.at[i], FROBENIUS_ENTRY<K, decltype(i)::value, decltype(j)::value>);
        });
        return j == 0 ? F::add(dot.finish(), a.at[0]) : dot.finish();
    });
}

// a * a^(P^2) * a^(P^4).
INLINE Septic alternate_conjugates(const Septic& a) {
    return frobenius<2>(frobenius<2>(a) * a) * a;
}

// The product of the six other conjugates of `a`, and with `a` itself, which lies in the base
// field.
struct Norm {
    Septic cofactor;
    u32 value;
};

INLINE Norm norm(const Septic& a) {
    const Septic cofactor = frobenius<1>(alternate_conjugates(frobenius<1>(a) * a));
    return {cofactor, product_coefficient<0>(cofactor, a)};
}

// One of the roots of a square that is not zero, given its norm N. With w = a^((P + 1) / 2), the
// square of a * w^(P + P^3 + P^5) is a * N.
INLINE Septic square_root(const Septic& a, u32 norm_of_a) {
    // The exponent of w is seven ones, 22 zeros and a one. The loops keep the code small.
    Septic power = a, factor = a;
#pragma unroll 1
    for (int step = 0; step < 5; ++step) {
        const int squarings = step == 2 ? 3 : step == 4 ? 23 : 1;
        factor = step == 2 ? power : a;
#pragma unroll 1
        for (int i = 0; i < squarings; ++i) power = square(power);
        power = power * factor;
    }
    return frobenius<1>(alternate_conjugates(power)) * a * reciprocal_root(norm_of_a);
}

}  // namespace provium::septic
