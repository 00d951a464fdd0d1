// The fields of the coordinates of BN254.
#pragma once

#include "curve/prime_field.cuh"
#include "curve/quadratic.cuh"

namespace provium::curve {

static __constant__ Modulus<8> BN254_BASE = {
    {{0xd87cfd47, 0x3c208c16, 0x6871ca8d, 0x97816a91, 0x8181585d, 0xb85045b6, 0xe131a029,
      0x30644e72}},
    {{0xb0f9fa8e, 0x7841182d, 0xd0e3951a, 0x2f02d522, 0x0302b0bb, 0x70a08b6d, 0xc2634053,
      0x60c89ce5}},
    {{0xc58f0d9d, 0xd35d438d, 0xf5c70b3d, 0x0a78eb28, 0x7879462c, 0x666ea36f, 0x9a07df2f,
      0x0e0a77c1}},
    0xe4866389,
};

struct Bn254BasePrime {
    static constexpr int LIMBS = 8;
    static INLINE const Modulus<8>& get() { return BN254_BASE; }
};

using Bn254Fq = PrimeField<Bn254BasePrime>;
using Bn254Fq2 = Quadratic<Bn254Fq>;

}  // namespace provium::curve
