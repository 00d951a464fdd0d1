// A 256-bit field of coordinates whose Montgomery reductions run on the tensor cores, with the
// values and bounds of coordinate.cuh. All 32 lanes of a warp must take each product together.
#pragma once

#include "field/coordinate.cuh"
#include "field/monty256.cuh"
#include "field/tensor.cuh"

namespace provium {

template <class Prime>
struct TensorCoordinateField : CoordinateField<Prime> {
    using Integer = CoordinateField<Prime>;
    using Value = Limbs256;

    static constexpr bool IS_CONVERGENT = true;

    static INLINE Value reduce(const Limbs<16>& a) { return tensor_reduce<Prime>(a); }

    // Its lanes part ways.
    static __device__ __noinline__ Value diverging_inverse(Value a) {
        return Monty256<Prime>::inverse(Integer::canonical(a));
    }

    static INLINE Value inverse(const Value& a) {
        const Value result = diverging_inverse(a);
        __syncwarp();
        return result;
    }

    static INLINE Value mul(const Value& a, const Value& b) { return reduce(wide_product(a, b)); }

    static INLINE Value square(const Value& a) { return reduce(wide_square(a)); }

    static INLINE Value cross(const Value& a, const Value& b, const Value& c, const Value& d) {
        return Integer::settle(reduce(wide_dot(a, b, c, Integer::negated(d))));
    }
};

}  // namespace provium
