// The fields of the coordinates of BLS12-381.
#pragma once

#include "curve/prime_field.cuh"
#include "curve/quadratic.cuh"

namespace provium::curve {

static __constant__ Modulus<12> BLS12_381_BASE = {
    {{0xffffaaab, 0xb9feffff, 0xb153ffff, 0x1eabfffe, 0xf6b0f624, 0x6730d2a0, 0xf38512bf,
      0x64774b84, 0x434bacd7, 0x4b1ba7b6, 0x397fe69a, 0x1a0111ea}},
    {{0xffff5556, 0x73fdffff, 0x62a7ffff, 0x3d57fffd, 0xed61ec48, 0xce61a541, 0xe70a257e,
      0xc8ee9709, 0x869759ae, 0x96374f6c, 0x72ffcd34, 0x340223d4}},
    {{0x0002fffd, 0x76090000, 0xc40c0002, 0xebf4000b, 0x53c758ba, 0x5f489857, 0x70525745,
      0x77ce5853, 0xa256ec6d, 0x5c071a97, 0xfa80e493, 0x15f65ec3}},
    0xfffcfffd,
};

struct Bls12_381BasePrime {
    static constexpr int LIMBS = 12;
    static INLINE const Modulus<12>& get() { return BLS12_381_BASE; }
};

using Bls12_381Fq = PrimeField<Bls12_381BasePrime>;
using Bls12_381Fq2 = Quadratic<Bls12_381Fq>;

}  // namespace provium::curve
