// The MSM kernels of one group, and the precomputation of its table of bases.
//
// Launch: as in buckets.cuh.
#pragma once

#include "field/coordinate.cuh"
#include "msm/buckets.cuh"

namespace provium::msm {

// A thread for each base: flags it if it is at infinity, and writes its further copies. These are
// doubled in Jacobian coordinates and share one inversion, since each z is a multiple of the last.
template <class F>
INLINE void prepare(const Table& table) {
    follow_previous_kernel();
    const u32 index = thread_index();
    if (index >= table.len) return;
    auto point = get<Affine<F>>(table.points, index);
    reinterpret_cast<unsigned char*>(table.infinity_flags)[index] = point.is_infinity();
    if (table.copies == 1) return;

    typename F::Value growth[MAX_COPIES], z = F::one();
#pragma unroll 1
    for (u32 copy = 1; copy < table.copies; copy++) {
        auto factor = F::one();
#pragma unroll 1
        for (u32 bit = 0; bit < table.shift; bit++) {
            factor = F::mul(factor, curve::double_jacobian(point));
        }
        put(table.points, u64{copy} * table.len + index, point);
        growth[copy] = factor;
        z = F::mul(z, factor);
    }
    auto inverse = F::inverse(z);
#pragma unroll 1
    for (u32 copy = table.copies - 1; copy > 0; copy--) {
        const u64 place = u64{copy} * table.len + index;
        point = get<Affine<F>>(table.points, place);
        const auto squared = F::square(inverse);
        put(table.points, place,
            Affine<F>{F::mul(point.x, squared), F::mul(point.y, F::mul(squared, inverse))});
        inverse = F::mul(inverse, growth[copy]);
    }
}

}  // namespace provium::msm

#define PROVIUM_MSM_KERNEL(prefix, name, Argument, Field, blocks)                     \
    extern "C" __global__ void __launch_bounds__(provium::msm::POINT_THREADS, blocks) \
        prefix##_##name(const __grid_constant__ provium::msm::Argument argument) {    \
        provium::msm::name<Field>(argument);                                          \
    }

// `Hot` is the field for the kernels that take the time, and `blocks` of them fill an SM. `Field`
// is that for the others.
#define PROVIUM_MSM(prefix, Field, Hot, blocks)                           \
    PROVIUM_MSM_KERNEL(prefix, accumulate, Sum, Hot, blocks)              \
    PROVIUM_MSM_KERNEL(prefix, merge, Sum, Hot, blocks)                   \
    PROVIUM_MSM_KERNEL(prefix, fold, Sum, Hot, blocks)                    \
    PROVIUM_MSM_KERNEL(prefix, collect, Sum, provium::Outlined<Field>, 1) \
    PROVIUM_MSM_KERNEL(prefix, prepare, Table, provium::Outlined<Field>, 1)
