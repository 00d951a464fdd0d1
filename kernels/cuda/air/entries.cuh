// The interpreter's kernel for one extension field.
#pragma once

#include "air/interpreter.cuh"
#include "field/stark.cuh"

#define PROVIUM_INTERPRETER(prefix, E)                                                   \
    extern "C" __global__ void __launch_bounds__(32 * provium::air::WARPS,               \
                                                 provium::air::LEAST_BLOCKS<provium::E>) \
        prefix##_run_program(const __grid_constant__ provium::air::ProgramRuns all) {    \
        provium::air::interpret<provium::E>(all);                                        \
    }
