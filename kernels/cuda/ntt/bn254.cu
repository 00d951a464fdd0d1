#include "field/bn254.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_WIDE(provium::Bn254Fr::Lazy, bn254)
