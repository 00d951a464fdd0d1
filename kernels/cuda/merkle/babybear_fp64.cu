#include "hash/poseidon2_fp64.cuh"
#include "hash/sponge.cuh"

template <int WIDTH>
using Hash = provium::hash::Sponge<provium::hash::Poseidon2InFp64<provium::BabyBear, WIDTH>>;

PROVIUM_MERKLE_HASHING(babybear_fp64, Hash, 16)
PROVIUM_MERKLE_HASHING(babybear_fp64, Hash, 24)
