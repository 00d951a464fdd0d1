// The interpreter of constraints and lookups, for the extension fields of KoalaBear.

#include "air/entries.cuh"

PROVIUM_INTERPRETER(koalabear_x4, KoalaBear4)
PROVIUM_INTERPRETER(koalabear_x5, KoalaBear5)
PROVIUM_INTERPRETER(koalabear_x8, KoalaBear8)
