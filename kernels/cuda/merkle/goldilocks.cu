#include "hash/poseidon2_64.cuh"
#include "hash/sponge.cuh"

template <int WIDTH>
using Hash = provium::hash::Sponge<provium::hash::Poseidon2Of64<WIDTH>>;

PROVIUM_MERKLE_KERNELS(goldilocks, Hash, 8, 12)
