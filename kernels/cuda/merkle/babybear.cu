#include "merkle/poseidon2_31.cuh"
#include "merkle/tree.cuh"

template <int WIDTH>
using Hash = provium::merkle::Poseidon2Of31<provium::stark::BabyBear, WIDTH>;

PROVIUM_MERKLE_KERNEL(babybear, absorb, 16, Absorb, Hash<16>)
PROVIUM_MERKLE_KERNEL(babybear, absorb, 24, Absorb, Hash<24>)
PROVIUM_MERKLE_KERNEL(babybear, compress, 16, Compress, Hash<16>)
PROVIUM_MERKLE_KERNEL(babybear, grind, 16, Grind, Hash<16>)
PROVIUM_MERKLE_KERNEL(babybear, grind, 24, Grind, Hash<24>)
PROVIUM_MERKLE_KERNEL(babybear, gather, 16, Gather, Hash<16>)
