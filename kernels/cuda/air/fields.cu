// The interpreter of constraints and lookups, in the three fields of STARKs.

#include "air/interpreter.cuh"

#define PROVIUM_INTERPRETER(field, F)                                             \
    extern "C" __global__ void __launch_bounds__(32 * provium::air::MAX_PARTS, 4) \
        field##_run_program(const provium::air::Job job) {                        \
        provium::air::interpret<provium::stark::F>(job);                          \
    }

PROVIUM_INTERPRETER(babybear, BabyBear)
PROVIUM_INTERPRETER(koalabear, KoalaBear)
PROVIUM_INTERPRETER(goldilocks, Goldilocks)
