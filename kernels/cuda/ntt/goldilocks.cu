#include "field/goldilocks.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_UP_TO_13(provium::Goldilocks::Lazy, goldilocks)
