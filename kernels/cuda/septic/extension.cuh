// The extension field of KoalaBear by a root z of z^7 = 3z + 5, and its square roots.
#pragma once

#include "field/extension.cuh"
#include "septic/base_field.cuh"

namespace provium::septic {

using Septic = Extension<F, Monic<-5, -3, 0, 0, 0, 0, 0>>;

// One of the roots of a square that is not zero, given its norm N. With w = a^((P + 1) / 2), the
// square of a * w^(P + P^3 + P^5) is a * N.
INLINE Septic square_root(const Septic& a, u32 norm_of_a) {
    // The exponent of w is seven ones, 22 zeros and a one. Its addition chain passes through two,
    // three, six and seven ones. A step appends zeros by squaring, and multiplies by `a`, or in
    // step 2 by the three ones that it started from. The loops keep the code small.
    Septic power = a;
#pragma unroll 1
    for (int step = 0; step < 5; ++step) {
        const int squarings = step == 2 ? 3 : step == 4 ? 23 : 1;
        const Septic factor = step == 2 ? power : a;
#pragma unroll 1
        for (int i = 0; i < squarings; ++i) power = power.square();
        power = power * factor;
    }
    return power.conjugates<3, 2>().frobenius<1>() * a * reciprocal_root(norm_of_a);
}

}  // namespace provium::septic
