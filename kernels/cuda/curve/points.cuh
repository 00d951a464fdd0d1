// The group law of a short Weierstrass curve y^2 = x^3 + b over the field F, in XYZZ coordinates.
#pragma once

#include "base/base.cuh"

namespace provium::curve {

// As in arkworks, (0, 0) stands for infinity.
template <class F>
struct Affine {
    typename F::Value x, y;

    INLINE bool is_infinity() const { return F::is_zero(x) && F::is_zero(y); }
};

// The point (x / zz, y / zzz), where zz^3 = zzz^2. With zz = 0 it is the point at infinity.
template <class F>
struct Xyzz {
    using Value = typename F::Value;

    Value x, y, zz, zzz;

    INLINE bool is_infinity() const { return F::is_zero(zz); }

    INLINE Xyzz canonical() const {
        return {F::canonical(x), F::canonical(y), F::canonical(zz), F::canonical(zzz)};
    }

    // Mixed addition: eight products and two squares. `point` must not be at infinity, unless the
    // call is to add nothing.
    INLINE void add(const Affine<F>& point, bool adds_nothing) {
        if constexpr (F::IS_CONVERGENT) {
            add_convergent(point, adds_nothing);
        } else if (adds_nothing) {
            return;
        } else if (is_infinity()) {
            *this = {point.x, point.y, F::one(), F::one()};
        } else {
            add_scaled(F::mul(point.x, zz), F::mul(point.y, zzz));
        }
    }

    // Twelve products and two squares.
    INLINE void add(const Xyzz& other) {
        if (is_infinity()) {
            *this = other;
        } else if (!other.is_infinity()) {
            const Value other_x = F::mul(other.x, zz);
            const Value other_y = F::mul(other.y, zzz);
            x = F::mul(x, other.zz);
            zz = F::mul(zz, other.zz);
            y = F::mul(y, other.zzz);
            zzz = F::mul(zzz, other.zzz);
            add_scaled(other_x, other_y);
        }
    }

  private:
    // Adds the point that has the same zz and zzz. For an equal point the tangent takes the chord's
    // place, at the cost of one square. For the opposite one the run is 0, and so zz becomes 0.
    INLINE void add_scaled(const Value& other_x, const Value& other_y) {
        Value run = F::sub(other_x, x), rise = F::sub(other_y, y);
        const bool is_doubling = F::is_zero(run) && F::is_zero(rise);
        if (is_doubling) {
            const Value xx = F::square(x);
            run = F::add(y, y);
            rise = F::add(F::add(xx, xx), xx);
        }
        const Value run2 = F::square(run);
        const Value run3 = F::mul(run, run2);
        zz = F::mul(zz, run2);
        const Value scaled_x = F::mul(x, run2);
        zzz = F::mul(zzz, run3);
        x = F::sub(F::sub(F::square(rise), scaled_x), scaled_x);
        if (!is_doubling) x = F::sub(x, run3);
        y = F::cross(rise, F::sub(scaled_x, x), y, run3);
    }

    // Mixed addition in which the whole warp takes every product. A lane whose sum is one of its
    // terms takes that term's reflection through the formulas, with a level line. If this shared
    // its last lines with `add_scaled`, nvcc would spill a fifth more in BLS12-381's G2.
    INLINE void add_convergent(const Affine<F>& point, bool adds_nothing) {
        __syncwarp();
        const bool stays = adds_nothing || is_infinity();
        const Value other_x = F::mul(point.x, zz), other_y = F::mul(point.y, zzz);
        Value run = F::sub(other_x, x), rise = F::sub(other_y, y);
        const bool is_doubling = !stays && F::is_zero(run) && F::is_zero(rise);
        if (stays) {
            if (!adds_nothing) *this = {point.x, point.y, F::one(), F::one()};
            y = F::negated(y);
            run = F::one();
            rise = {};
        }
        if (__any_sync(ALL_LANES, is_doubling)) {
            const Value xx = F::square(x);
            if (is_doubling) {
                run = F::add(y, y);
                rise = F::add(F::add(xx, xx), xx);
            }
        }
        __syncwarp();
        const Value run2 = F::square(run);
        const Value run3 = F::mul(run, run2);
        zz = F::mul(zz, run2);
        const Value scaled_x = F::mul(x, run2);
        zzz = F::mul(zzz, run3);
        x = F::sub(F::sub(F::square(rise), scaled_x), scaled_x);
        if (!is_doubling) x = F::sub(x, run3);
        if (stays) x = scaled_x;
        y = F::cross(rise, F::sub(scaled_x, x), y, run3);
    }
};

// Doubles the Jacobian point (x / z^2, y / z^3), and returns the factor by which z grows.
template <class F>
INLINE typename F::Value double_jacobian(Affine<F>& point) {
    const auto twice = [](const auto& a) { return F::add(a, a); };
    const auto xx = F::square(point.x);
    const auto run = twice(point.y);
    const auto yy2 = twice(F::square(point.y));
    const auto rise = F::add(twice(xx), xx);
    const auto scaled_x = twice(F::mul(point.x, yy2));
    point.x = F::sub(F::square(rise), twice(scaled_x));
    point.y = F::sub(F::mul(rise, F::sub(scaled_x, point.x)), twice(F::square(yy2)));
    return run;
}

}  // namespace provium::curve
