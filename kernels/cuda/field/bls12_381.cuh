// The fields of BLS12-381: its scalars Fr, and the coordinates Fq of G1 and Fq2 of G2.
#pragma once

#include "field/coordinate.cuh"
#include "field/monty256.cuh"
#include "field/quadratic.cuh"

namespace provium {

struct Bls12_381R {
    static constexpr Limbs<8> VALUE =
        derive::from_hex("73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");
};

struct Bls12_381Q {
    static constexpr Limbs<12> VALUE = derive::from_hex(
        "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf"
        "6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab");
};

using Bls12_381Fr = Monty256<Bls12_381R>;
using Bls12_381Fq = CoordinateField<Bls12_381Q>;
using Bls12_381Fq2 = Quadratic<Bls12_381Fq>;

}  // namespace provium
