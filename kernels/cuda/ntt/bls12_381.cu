#include "field/monty256.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_WIDE(provium::Bls12_381Fr, bls12_381)
