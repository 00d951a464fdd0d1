#include "field/babybear.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_UP_TO_14(provium::BabyBear::Lazy, babybear)
