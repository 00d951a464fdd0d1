#include "merkle/spread.cuh"

PROVIUM_MERKLE_SPREAD(babybear, provium::BabyBear, 16)
PROVIUM_MERKLE_SPREAD(babybear, provium::BabyBear, 24)
