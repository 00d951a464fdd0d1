// The interpreter of constraints and lookups, for the extension fields of Goldilocks.

#include "air/entries.cuh"

PROVIUM_INTERPRETER(goldilocks_x2, Goldilocks2)
PROVIUM_INTERPRETER(goldilocks_x3, Goldilocks3)
PROVIUM_INTERPRETER(goldilocks_x5, Goldilocks5)
