#include "merkle/poseidon2_31.cuh"
#include "merkle/tree.cuh"

template <int WIDTH>
using Hash = provium::merkle::Poseidon2Of31<provium::stark::BabyBear, WIDTH>;

PROVIUM_MERKLE_KERNELS_31(babybear, Hash)
