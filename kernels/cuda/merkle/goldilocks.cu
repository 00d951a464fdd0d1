#include "hash/poseidon2_64.cuh"
#include "hash/sponge.cuh"

using Hash = provium::hash::Sponge<provium::hash::Poseidon2Of64>;

PROVIUM_MERKLE_KERNEL(goldilocks, absorb, 8, Absorb, Hash)
PROVIUM_MERKLE_KERNEL(goldilocks, compress, 8, Compress, Hash)
PROVIUM_MERKLE_KERNEL(goldilocks, grind, 8, Grind, Hash)
PROVIUM_MERKLE_KERNEL(goldilocks, gather, 8, Gather, Hash)
