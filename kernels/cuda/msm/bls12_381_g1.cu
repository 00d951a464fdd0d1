#include "field/bls12_381.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM(bls12_381_g1, Bls12_381Fq, Bls12_381Fq, 3)
