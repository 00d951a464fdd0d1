#include "field/monty256.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_WIDE(provium::Bn254Fr, bn254)
