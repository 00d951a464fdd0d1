// FRI over the extension fields of Goldilocks.

#include "fri/entries.cuh"

PROVIUM_FRI(goldilocks_x2, Goldilocks2)
PROVIUM_FRI(goldilocks_x3, Goldilocks3)
PROVIUM_FRI(goldilocks_x5, Goldilocks5)
