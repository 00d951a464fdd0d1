#include "merkle/poseidon2_31.cuh"
#include "merkle/tree.cuh"

template <int WIDTH>
using Hash = provium::merkle::Poseidon2Of31<provium::stark::KoalaBear, WIDTH>;

PROVIUM_MERKLE_KERNEL(koalabear, absorb, 16, Absorb, Hash<16>)
PROVIUM_MERKLE_KERNEL(koalabear, absorb, 24, Absorb, Hash<24>)
PROVIUM_MERKLE_KERNEL(koalabear, compress, 16, Compress, Hash<16>)
PROVIUM_MERKLE_KERNEL(koalabear, grind, 16, Grind, Hash<16>)
PROVIUM_MERKLE_KERNEL(koalabear, grind, 24, Grind, Hash<24>)
PROVIUM_MERKLE_KERNEL(koalabear, gather, 16, Gather, Hash<16>)
