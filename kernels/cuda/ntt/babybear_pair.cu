#include "field/babybear.cuh"
#include "ntt/pair.cuh"

PROVIUM_NTT_PAIRS(provium::BabyBear::Lazy, babybear)
