// The extension field F[X] / M, for a field F of one word and an irreducible `Monic` M with small
// coefficients. Every result is canonical, and so must every operand be.
//
// Reduction modulo M is folded into one factor before anything is multiplied, so each coefficient
// of a product is one dot product of at most DEGREE canonical pairs, and is reduced modulo P once.
// `F::Dot` keeps that sum in range: below 2^64 in the 31-bit fields, and 2^69 in Goldilocks.
#pragma once

#include "field/polynomial.cuh"

namespace provium {

// An element: DEGREE words of the base field, lowest coefficient first.
template <class F, class M>
struct Extension {
    using Base = F;
    using Value = typename F::Value;
    static constexpr int DEGREE = M::DEGREE;
    static_assert(DEGREE >= 2 && DEGREE <= 8);

    Value at[DEGREE];

    // The element whose coefficient i is coefficient(Constant<i>).
    template <class Coefficient>
    static INLINE Extension from(Coefficient coefficient) {
        Extension result;
        unrolled<DEGREE>([&](auto i) { result.at[i] = coefficient(i); });
        return result;
    }

    INLINE bool is_zero() const {
        Value bits = 0;
        unrolled<DEGREE>([&](auto i) { bits |= at[i]; });
        return bits == 0;
    }

    INLINE Extension operator+(const Extension& b) const {
        return from([&](int i) { return F::add(at[i], b.at[i]); });
    }

    INLINE Extension operator-(const Extension& b) const {
        return from([&](int i) { return F::sub(at[i], b.at[i]); });
    }

    INLINE Extension operator-(Value b) const {
        return from([&](int i) { return i == 0 ? F::sub(at[0], b) : at[i]; });
    }

    INLINE Extension operator*(Value b) const {
        return from([&](int i) { return F::mul(at[i], b); });
    }

    INLINE Extension operator*(const Extension& b) const {
        return from([&](auto k) { return product_coefficient<decltype(k)::value>(b); });
    }

    INLINE Extension square() const {
        return from([&](auto k) { return product_coefficient<decltype(k)::value, true>(*this); });
    }

    INLINE Extension halve() const {
        return from([&](int i) { return F::halve(at[i]); });
    }

    // The conjugate a^(P^K), which is linear in the coefficients.
    template <int K>
    INLINE Extension frobenius() const {
        return from([&](auto j) { return frobenius_coefficient<K, decltype(j)::value>(); });
    }

    // The product of COUNT conjugates a * a^(P^STEP) * a^(P^2STEP) * ..., by the addition chain of
    // Itoh and Tsujii.
    template <int COUNT, int STEP = 1>
    INLINE Extension conjugates() const {
        if constexpr (COUNT == 1) {
            return *this;
        } else if constexpr (COUNT % 2 == 0) {
            return (frobenius<STEP>() * *this).template conjugates<COUNT / 2, 2 * STEP>();
        } else {
            return conjugates<COUNT - 1, STEP>().template frobenius<STEP>() * *this;
        }
    }

    // The product of the other conjugates. `norm` becomes this element times that, which lies in
    // the base field.
    INLINE Extension adjugate(Value& norm) const {
        if constexpr (is_even<M>()) {
            return adjugate_in_tower(norm);
        } else {
            const Extension others = conjugates<DEGREE - 1>().template frobenius<1>();
            norm = others.template product_coefficient<0>(*this);
            return others;
        }
    }

    INLINE Value norm() const {
        Value product;
        adjugate(product);
        return product;
    }

    // Zero gives zero.
    INLINE Extension inverse() const {
        Value norm;
        const Extension others = adjugate(norm);
        return others * F::inverse(norm);
    }

    // Any number of products of an element with a base value, reduced once.
    class Sum {
      public:
        INLINE void add(const Extension& a, Value b) {
            unrolled<DEGREE>([&](auto i) { sums[i].add(a.at[i], b); });
        }

        INLINE void add(const Extension& a, Value b, const Extension& c, Value d) {
            unrolled<DEGREE>([&](auto i) { sums[i].add(a.at[i], b, c.at[i], d); });
        }

        INLINE Extension finish() const {
            return from([&](int i) { return sums[i].finish(); });
        }

      private:
        typename F::Sum sums[DEGREE];
    };

  private:
    // A sum of small multiples that may have no terms. Whether it has is known at compile time.
    struct Combination {
        Value total = 0;
        bool has_terms = false;

        template <int WEIGHT>
        INLINE void add(Value a) {
            if constexpr (WEIGHT > 0) {
                const Value term = multiple<F, WEIGHT>(a);
                total = has_terms ? F::add(total, term) : term;
            } else {
                total = F::sub(total, multiple<F, -WEIGHT>(a));
            }
            has_terms = true;
        }
    };

    // Coefficient K of X^J times this element: what the other factor's coefficient J is multiplied
    // by. The compiler shares the small multiples between all J and K. A square takes each pair of
    // different coefficients once, doubled.
    template <int K, int J, bool IS_SQUARE>
    INLINE Combination shifted_coefficient() const {
        Combination shifted;
        unrolled<IS_SQUARE ? J + 1 : DEGREE>([&](auto i) {
            constexpr int I = decltype(i)::value;
            constexpr int WEIGHT = monomial_coefficient<M>(I + J, K);
            if constexpr (WEIGHT != 0) {
                shifted.template add<WEIGHT>(IS_SQUARE && I < J ? F::add(at[I], at[I]) : at[I]);
            }
        });
        return shifted;
    }

    // Coefficient K of this element times `b`.
    template <int K, bool IS_SQUARE = false>
    INLINE Value product_coefficient(const Extension& b) const {
        typename F::Dot dot;
        unrolled<DEGREE>([&](auto j) {
            const auto shifted = b.template shifted_coefficient<K, decltype(j)::value, IS_SQUARE>();
            if (shifted.has_terms) dot.add(at[j], shifted.total);
        });
        return dot.finish();
    }

    // Coefficient J of a^(P^K). The map fixes 1, and for a binomial M a column has only one entry.
    template <int K, int J>
    INLINE Value frobenius_coefficient() const {
        typename F::Dot dot;
        bool has_terms = false;
        unrolled<DEGREE - 1, 1>([&](auto i) {
            constexpr Value ENTRY = F::word_of(FROBENIUS_ENTRY<F::P, M, K, decltype(i)::value, J>);
            if constexpr (ENTRY != 0) {
                dot.add(at[i], ENTRY);
                has_terms = true;
            }
        });
        if (J > 0) return dot.finish();
        return has_terms ? F::add(dot.finish(), at[0]) : at[0];
    }

    // If M is even, a(-X) is a conjugate of a(X). Their product has no odd terms, so it lies in the
    // subfield of half the degree, which finds the other conjugates.
    INLINE Extension adjugate_in_tower(Value& norm) const {
        const Extension flipped = from([&](int i) { return i % 2 ? F::neg(at[i]) : at[i]; });
        if constexpr (DEGREE == 2) {
            norm = product_coefficient<0>(flipped);
            return flipped;
        } else {
            const auto even = Extension<F, InSquare<M>>::from(
                [&](auto i) { return product_coefficient<2 * decltype(i)::value>(flipped); });
            const auto others = even.adjugate(norm);
            // On the left, the zeros cost nothing.
            return from([&](int i) { return i % 2 ? 0 : others.at[i / 2]; }) * flipped;
        }
    }
};

}  // namespace provium
