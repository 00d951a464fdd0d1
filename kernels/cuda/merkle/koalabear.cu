#include "hash/poseidon2_31.cuh"
#include "hash/sponge.cuh"

template <int WIDTH>
using Hash = provium::hash::Sponge<provium::hash::Poseidon2Of31<provium::KoalaBear, WIDTH>>;

PROVIUM_MERKLE_KERNELS_31(koalabear, Hash)
