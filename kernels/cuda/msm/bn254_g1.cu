#include "field/bn254.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM(bn254_g1, Bn254Fq, Bn254Fq, 4)
