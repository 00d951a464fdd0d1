// The kernels of FRI for one extension field.
#pragma once

#include "field/stark.cuh"
#include "fri/steps.cuh"

// The last arguments are its launch bounds.
#define PROVIUM_FRI_KERNEL(prefix, E, step, Job, ...)                           \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__)                   \
        prefix##_fri_##step(const __grid_constant__ provium::Jobs jobs) {       \
        provium::u32 block = blockIdx.x;                                        \
        const auto& job = jobs.find<provium::fri::Job>(block);                  \
        provium::fri::step<provium::E>(job, provium::fri::thread_index(block)); \
    }

#define PROVIUM_FRI(prefix, E)                                                                  \
    PROVIUM_FRI_KERNEL(prefix, E, invert_differences, InvertDifferences, provium::fri::THREADS) \
    PROVIUM_FRI_KERNEL(prefix, E, barycentric, Barycentric, provium::fri::THREADS,              \
                       provium::fri::LEAST_BLOCKS<provium::E>)                                  \
    PROVIUM_FRI_KERNEL(prefix, E, total, Barycentric, provium::fri::THREADS)                    \
    PROVIUM_FRI_KERNEL(prefix, E, deep_quotient, DeepQuotient, provium::fri::THREADS)           \
    extern "C" __global__ void __launch_bounds__(provium::fri::THREADS)                         \
        prefix##_fri_fold(const __grid_constant__ provium::fri::Fold job) {                     \
        provium::fri::fold<provium::E>(job, provium::fri::thread_index(blockIdx.x));            \
    }
