#include "field/koalabear.cuh"
#include "ntt/entries.cuh"

PROVIUM_NTT_UP_TO_14(provium::KoalaBear::Lazy, koalabear)
