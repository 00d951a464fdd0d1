// Finds the first point that is off its curve, or has a coordinate that is not below the modulus.
//
// Launch: a thread for each point, in blocks of THREADS, and no shared memory.

#include "base/memory.cuh"
#include "curve/points.cuh"
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"

namespace provium::curve {

constexpr u32 THREADS = 128;

// kernels/src/curve.rs mirrors this and documents each field.
struct Check {
    u64 points;
    u64 found;
    u64 len;
    u32 b[24];
};

template <int N>
INLINE bool same_limbs(const Limbs<N>& a, const Limbs<N>& b) {
    u32 difference = 0;
    unrolled<N>([&](auto j) { difference |= a.limb[j] ^ b.limb[j]; });
    return difference == 0;
}

// An element of a quadratic extension.
template <class Value>
INLINE bool same_limbs(const Value& a, const Value& b) {
    return same_limbs(a.c0, b.c0) && same_limbs(a.c1, b.c1);
}

// `canonical` changes every number that is not below p.
template <class F>
INLINE bool is_reduced(const typename F::Value& a) {
    return same_limbs(a, F::canonical(a));
}

template <class F>
INLINE bool is_on_curve(const Affine<F>& point, const typename F::Value& b) {
    if (!is_reduced<F>(point.x) || !is_reduced<F>(point.y)) return false;
    if (F::is_zero(point.x) && F::is_zero(point.y)) return true;
    const auto right_side = F::add(F::mul(F::square(point.x), point.x), b);
    return F::is_zero(F::sub(F::square(point.y), right_side));
}

template <class F>
INLINE void find_off_curve(const Check& check) {
    const u32 index = blockIdx.x * THREADS + threadIdx.x;
    if (index >= check.len) return;
    const auto point = load_data<Affine<F>>(check.points + u64{index} * sizeof(Affine<F>));
    typename F::Value b;
    memcpy(&b, check.b, sizeof(b));
    if (!is_on_curve(point, b)) atomicMax(reinterpret_cast<u32*>(check.found), ~index);
}

}  // namespace provium::curve

using namespace provium;
using namespace provium::curve;

#define PROVIUM_CHECK(group, Field)                                   \
    extern "C" __global__ void __launch_bounds__(THREADS)             \
        group##_find_off_curve(const __grid_constant__ Check check) { \
        find_off_curve<Outlined<Field>>(check);                       \
    }

PROVIUM_CHECK(bn254_g1, Bn254Fq)
PROVIUM_CHECK(bn254_g2, Bn254Fq2)
PROVIUM_CHECK(bls12_381_g1, Bls12_381Fq)
PROVIUM_CHECK(bls12_381_g2, Bls12_381Fq2)
