#include "merkle/poseidon2_31.cuh"
#include "merkle/tree.cuh"

template <int WIDTH>
using Hash = provium::merkle::Poseidon2Of31<provium::stark::BabyBear, WIDTH>;

PROVIUM_MERKLE_KERNEL(absorb, 16, Absorb, Hash<16>)
PROVIUM_MERKLE_KERNEL(absorb, 24, Absorb, Hash<24>)
PROVIUM_MERKLE_KERNEL(compress, 16, Compress, Hash<16>)
PROVIUM_MERKLE_KERNEL(grind, 16, Grind, Hash<16>)
PROVIUM_MERKLE_KERNEL(grind, 24, Grind, Hash<24>)
PROVIUM_MERKLE_KERNEL(gather, 16, Gather, Hash<16>)
