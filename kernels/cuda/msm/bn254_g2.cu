#include "field/bn254.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM(bn254_g2, Bn254Fq2, Outlined<Bn254Fq2>, 2)
