// FRI over the extension fields of KoalaBear.

#include "fri/entries.cuh"

PROVIUM_FRI(koalabear_x4, KoalaBear4)
PROVIUM_FRI(koalabear_x5, KoalaBear5)
PROVIUM_FRI(koalabear_x8, KoalaBear8)
