// The vector kernels of one field.
#pragma once

#include "vector/divide.cuh"
#include "vector/invert.cuh"
#include "vector/map.cuh"
#include "vector/sweep.cuh"

#define PROVIUM_TILE_KERNEL(field, F, name, Argument) \
    PROVIUM_VECTOR_KERNEL(field##_##name, Argument, provium::vector::THREADS, 4, name<F>)

#define PROVIUM_SWEEP_KERNEL(field, F, name)                               \
    PROVIUM_VECTOR_KERNEL(field##_##name, Sweep, provium::vector::THREADS, \
                          provium::vector::SWEEP_BLOCKS, name<F>)

#define PROVIUM_LEVEL_KERNEL(field, F, name) \
    PROVIUM_VECTOR_KERNEL(field##_##name, Level, provium::vector::LEVEL_THREADS, 4, name<F>)

#define PROVIUM_VECTOR_KERNELS(field, F)             \
    PROVIUM_TILE_KERNEL(field, F, map, Map)          \
    PROVIUM_TILE_KERNEL(field, F, gather, Move)      \
    PROVIUM_TILE_KERNEL(field, F, scatter, Move)     \
    PROVIUM_TILE_KERNEL(field, F, unpack_bits, Move) \
    PROVIUM_TILE_KERNEL(field, F, labels, Cells)     \
    PROVIUM_SWEEP_KERNEL(field, F, powers)           \
    PROVIUM_SWEEP_KERNEL(field, F, sum)              \
    PROVIUM_SWEEP_KERNEL(field, F, inner_product)    \
    PROVIUM_SWEEP_KERNEL(field, F, evaluate)         \
    PROVIUM_LEVEL_KERNEL(field, F, invert)           \
    PROVIUM_LEVEL_KERNEL(field, F, divide_totals)    \
    PROVIUM_LEVEL_KERNEL(field, F, divide)
