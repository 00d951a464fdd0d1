// The kernels of FRI for one extension field.
#pragma once

#include "field/stark.cuh"
#include "fri/steps.cuh"

#define PROVIUM_FRI_KERNEL(prefix, E, step, Argument)                             \
    extern "C" __global__ void __launch_bounds__(provium::fri::THREADS)           \
        prefix##_fri_##step(const __grid_constant__ provium::fri::Argument job) { \
        provium::fri::step<provium::E>(job);                                      \
    }

#define PROVIUM_FRI(prefix, E)                                           \
    PROVIUM_FRI_KERNEL(prefix, E, invert_differences, InvertDifferences) \
    PROVIUM_FRI_KERNEL(prefix, E, barycentric, Barycentric)              \
    PROVIUM_FRI_KERNEL(prefix, E, total, Barycentric)                    \
    PROVIUM_FRI_KERNEL(prefix, E, deep_quotient, DeepQuotient)           \
    PROVIUM_FRI_KERNEL(prefix, E, fold, Fold)
