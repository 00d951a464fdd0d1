#include "field/koalabear.cuh"
#include "ntt/pair.cuh"

PROVIUM_NTT_PAIRS(provium::KoalaBear::Lazy, koalabear)
