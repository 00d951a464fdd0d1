#include "merkle/spread.cuh"

PROVIUM_MERKLE_SPREAD(koalabear, provium::KoalaBear, 16)
PROVIUM_MERKLE_SPREAD(koalabear, provium::KoalaBear, 24)
