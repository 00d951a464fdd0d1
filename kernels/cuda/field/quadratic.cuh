// The extension field Fq[u] / (u^2 + 1) of a `CoordinateField`, with the same interface.
#pragma once

#include "field/products.cuh"

namespace provium {

template <class Base>
struct Quadratic {
    static_assert(Base::LOWEST_LIMB % 4 == 3, "-1 must be a quadratic non-residue");

    struct Value {
        typename Base::Value c0, c1;
    };

    static constexpr bool IS_CONVERGENT = Base::IS_CONVERGENT;

    static INLINE Value one() { return {Base::one(), {}}; }

    static INLINE bool is_zero(const Value& a) {
        return Base::is_zero(a.c0) && Base::is_zero(a.c1);
    }

    static INLINE Value canonical(const Value& a) {
        return {Base::canonical(a.c0), Base::canonical(a.c1)};
    }

    static INLINE Value add(const Value& a, const Value& b) {
        return {Base::add(a.c0, b.c0), Base::add(a.c1, b.c1)};
    }

    static INLINE Value sub(const Value& a, const Value& b) {
        return {Base::sub(a.c0, b.c0), Base::sub(a.c1, b.c1)};
    }

    static INLINE Value negated(const Value& a) {
        return {Base::negated(a.c0), Base::negated(a.c1)};
    }

    // Karatsuba's method: three products and two reductions.
    static INLINE Value mul(const Value& a, const Value& b) {
        auto mixed = wide_product(add_limbs(a.c0, a.c1), add_limbs(b.c0, b.c1));
        auto low = wide_product(a.c0, b.c0);
        sub_limbs(mixed, mixed, low);
        const auto high = wide_product(a.c1, b.c1);
        sub_limbs(mixed, mixed, high);
        sub_limbs(low, low, high);
        return {Base::lift(Base::reduce(low)), Base::settle(Base::reduce(mixed))};
    }

    static INLINE Value square(const Value& a) {
        return {Base::settle(Base::mul(Base::sub(a.c0, a.c1), add_limbs(a.c0, a.c1))),
                Base::settle(Base::mul(a.c0, add_limbs(a.c1, a.c1)))};
    }

    static INLINE Value cross(const Value& a, const Value& b, const Value& c, const Value& d) {
        return sub(mul(a, b), mul(c, d));
    }

    static INLINE Value inverse(const Value& a) {
        const auto scale = Base::inverse(Base::add(Base::square(a.c0), Base::square(a.c1)));
        return {Base::mul(a.c0, scale), Base::mul(Base::negated(a.c1), scale)};
    }
};

}  // namespace provium
