// Gives a field's NTT and LDE kernels their names. `F` is the field's `Lazy` form, here and in the
// other headers of this folder.
#pragma once

#include "ntt/pass.cuh"
#include "ntt/tables.cuh"

#define PROVIUM_KERNEL(F, name, blocks, Params, ...)                                           \
    extern "C" __global__ void __launch_bounds__(provium::ntt::Tuning<F>::MAX_THREADS, blocks) \
        name(const __grid_constant__ provium::ntt::Params params) {                            \
        provium::ntt::__VA_ARGS__(params);                                                     \
    }

// The tables, and the LDE of a single row.
#define PROVIUM_NTT_BASICS(F, field)                                      \
    PROVIUM_KERNEL(F, field##_power_table, 1, PowerTable, power_table<F>) \
    PROVIUM_KERNEL(F, field##_step_table, 1, StepTable, step_table<F>)    \
    PROVIUM_KERNEL(F, field##_extend_0, 1, Extension, lde<F, 0>)

// The two kernels for lines of 2^K points. The LDE's holds two sets of values, so it gets more
// registers.
#define PROVIUM_NTT_NAMED(F, field, suffix, K)                                                  \
    PROVIUM_KERNEL(F, field##_pass_##suffix, provium::ntt::Tuning<F>::BLOCKS, Pass, pass<F, K>) \
    PROVIUM_KERNEL(F, field##_extend_##suffix, provium::ntt::Tuning<F>::BLOCKS - 1, Extension,  \
                   lde<F, K>)

#define PROVIUM_NTT_POINTS(F, field, K) PROVIUM_NTT_NAMED(F, field, K, K)

// A field of up to 64 bits has kernels for each K, so that shared-memory offsets are constants.
#define PROVIUM_NTT_UP_TO_13(F, field) \
    PROVIUM_NTT_BASICS(F, field)       \
    PROVIUM_NTT_POINTS(F, field, 1)    \
    PROVIUM_NTT_POINTS(F, field, 2)    \
    PROVIUM_NTT_POINTS(F, field, 3)    \
    PROVIUM_NTT_POINTS(F, field, 4)    \
    PROVIUM_NTT_POINTS(F, field, 5)    \
    PROVIUM_NTT_POINTS(F, field, 6)    \
    PROVIUM_NTT_POINTS(F, field, 7)    \
    PROVIUM_NTT_POINTS(F, field, 8)    \
    PROVIUM_NTT_POINTS(F, field, 9)    \
    PROVIUM_NTT_POINTS(F, field, 10)   \
    PROVIUM_NTT_POINTS(F, field, 11)   \
    PROVIUM_NTT_POINTS(F, field, 12)   \
    PROVIUM_NTT_POINTS(F, field, 13)

#define PROVIUM_NTT_UP_TO_14(F, field) \
    PROVIUM_NTT_UP_TO_13(F, field)     \
    PROVIUM_NTT_POINTS(F, field, 14)

// A wide field loops over its steps, so that the code fits the instruction cache.
#define PROVIUM_NTT_WIDE(F, field)  \
    PROVIUM_NTT_BASICS(F, field)    \
    PROVIUM_NTT_POINTS(F, field, 1) \
    PROVIUM_NTT_NAMED(F, field, any, provium::ntt::ANY_POINTS)
