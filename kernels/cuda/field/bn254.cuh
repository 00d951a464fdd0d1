// The fields of BN254: its scalars Fr, and the coordinates Fq of G1 and Fq2 of G2.
#pragma once

#include "field/coordinate.cuh"
#include "field/monty256.cuh"
#include "field/quadratic.cuh"

namespace provium {

struct Bn254R {
    static constexpr Limbs<8> VALUE =
        derive::from_hex("30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001");
};

struct Bn254Q {
    static constexpr Limbs<8> VALUE =
        derive::from_hex("30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47");
};

using Bn254Fr = Monty256<Bn254R>;
using Bn254Fq = CoordinateField<Bn254Q>;
using Bn254Fq2 = Quadratic<Bn254Fq>;

}  // namespace provium
