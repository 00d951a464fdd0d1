// The interpreter of constraints and lookups, for the extension fields of BabyBear.

#include "air/entries.cuh"

PROVIUM_INTERPRETER(babybear_x4, BabyBear4)
PROVIUM_INTERPRETER(babybear_x5, BabyBear5)
PROVIUM_INTERPRETER(babybear_x8, BabyBear8)
