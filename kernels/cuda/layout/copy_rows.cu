// Copies the rows of a dense row-major matrix into a wider one, for elements of 4 or 8 bytes.
//
// Launch: a block of THREADS for each TILE_BYTES of the source, and no shared memory.

#include "base/base.cuh"
#include "base/memory.cuh"

namespace provium::copy_rows {

// kernels/src/copy_rows.rs mirrors this and documents each field.
struct CopyRows {
    u64 source;
    u64 target;
    u64 len;
    u64 target_stride;
    Divisor columns;
};

constexpr u32 THREADS = 256;
constexpr u32 TILE_BYTES = 16 << 10;

template <class Element>
INLINE void run(const CopyRows& job) {
    constexpr u32 TILE = TILE_BYTES / sizeof(Element);
    constexpr int ITEMS = TILE / THREADS;
    const u64 first = u64{blockIdx.x} * TILE;
    const u32 len = min(job.len - first, u64{TILE});

    Element elements[ITEMS] = {};
    unrolled<ITEMS>([&](int i) {
        const u32 index = i * THREADS + threadIdx.x;
        const u64 address = job.source + (first + index) * sizeof(Element);
        if (index < len) elements[i] = load_data<Element>(address);
    });

    const u64 first_row = first / job.columns.value;
    const u32 first_column = first - first_row * job.columns.value;
    const u64 corner = job.target + first_row * job.target_stride * sizeof(Element);
    unrolled<ITEMS>([&](int i) {
        const u32 index = i * THREADS + threadIdx.x;
        u32 column = first_column + index;
        const u32 row = job.columns.divide(column);
        const u64 address = corner + (row * job.target_stride + column) * sizeof(Element);
        if (index < len) store_data(address, elements[i]);
    });
}

}  // namespace provium::copy_rows

#define PROVIUM_KERNEL(Element, bytes)                                                \
    extern "C" __global__ void __launch_bounds__(provium::copy_rows::THREADS)         \
        copy_rows_##bytes(const __grid_constant__ provium::copy_rows::CopyRows job) { \
        provium::copy_rows::run<provium::Element>(job);                               \
    }

PROVIUM_KERNEL(u32, 4)
PROVIUM_KERNEL(u64, 8)
