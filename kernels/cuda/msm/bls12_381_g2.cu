#include "field/bls12_381.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM(bls12_381_g2, Bls12_381Fq2, Outlined<Bls12_381Fq2>, 2)
