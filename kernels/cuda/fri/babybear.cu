// FRI over the extension fields of BabyBear.

#include "fri/entries.cuh"

PROVIUM_FRI(babybear_x4, BabyBear4)
PROVIUM_FRI(babybear_x5, BabyBear5)
PROVIUM_FRI(babybear_x8, BabyBear8)
