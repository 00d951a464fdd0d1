// The interpreter of constraints and lookups, in the three fields of STARKs.

#include "air/interpreter.cuh"
#include "field/stark.cuh"

#define PROVIUM_INTERPRETER(field, E)                                             \
    extern "C" __global__ void __launch_bounds__(32 * provium::air::MAX_PARTS, 4) \
        field##_run_program(const provium::air::Job job) {                        \
        provium::air::interpret<provium::E>(job);                                 \
    }

PROVIUM_INTERPRETER(babybear, BabyBear4)
PROVIUM_INTERPRETER(koalabear, KoalaBear4)
PROVIUM_INTERPRETER(goldilocks, Goldilocks2)
