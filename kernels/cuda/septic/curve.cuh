// The group law of the curve y^2 = x^3 + 45x + 41z^3 over the septic extension field.
#pragma once

#include "septic/extension.cuh"

namespace provium::septic {

// No point of the curve has y = 0, so all zeros stand for the point at infinity.
struct alignas(8) Point {
    Septic x;
    Septic y;

    INLINE bool is_infinity() const { return y.is_zero(); }
};

constexpr u32 CURVE_A = F::word_of(45);
constexpr u32 CURVE_B = F::word_of(41);

// The y^2 that belongs to `x`.
INLINE Septic cubic(const Septic& x) {
    Septic quadratic = x.square();
    quadratic.at[0] = F::add(quadratic.at[0], CURVE_A);
    Septic value = quadratic * x;
    value.at[3] = F::add(value.at[3], CURVE_B);
    return value;
}

// The sum of any two points. An inverse costs so little here that affine coordinates are fastest.
INLINE Point operator+(const Point& p, const Point& q) {
    if (p.is_infinity()) return q;
    if (q.is_infinity()) return p;
    Septic rise = q.y - p.y;
    Septic run = q.x - p.x;
    if (run.is_zero()) {
        if (!rise.is_zero()) return {};
        const Septic squared = p.x.square();
        rise = squared + squared + squared;
        rise.at[0] = F::add(rise.at[0], CURVE_A);
        run = p.y + p.y;
    }
    u32 norm;
    const Septic adjugate = run.adjugate(norm);
    const Septic slope = rise * adjugate * reciprocal(norm);
    const Septic x = slope.square() - p.x - q.x;
    return {x, (p.x - x) * slope - p.y};
}

}  // namespace provium::septic
