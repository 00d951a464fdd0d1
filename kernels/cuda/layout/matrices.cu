// Copies between many matrices, and running sums of many columns.
//
// Launch: blocks of THREADS, with SHARED_BYTES.

#include "base/jobs.cuh"
#include "field/babybear.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"

namespace provium::matrices {

constexpr u32 THREADS = 256;
constexpr u32 LOG_TILE = 11;
constexpr u32 TILE = 1 << LOG_TILE;
[[maybe_unused]] constexpr u32 SHARED_BYTES = 8 * (TILE + TILE / 32);
constexpr int ITEMS = TILE / THREADS;

// kernels/src/matrices.rs mirrors these and documents each field.
struct Corner {
    u64 address;
    u64 row_bytes;
    u64 column_bytes;
};

struct Rectangle {
    Corner source;
    Corner target;
    u64 rows;
    u64 columns;
    u32 log_tile_rows;
    u32 row_tiles;
};

struct Column {
    u64 cells;
    u64 len;
    u64 share;
    u64 partials;
    u64 total;
};

// A block takes a tile through shared memory, so that both ends are walked as they lie.
template <class Element>
INLINE void copy(const Jobs& jobs) {
    u32 tile = blockIdx.x;
    const Rectangle job = jobs.find<Rectangle>(tile);
    const u32 row_bits = job.log_tile_rows, column_bits = LOG_TILE - row_bits;
    const u64 top = u64{tile % job.row_tiles} << row_bits;
    const u64 left = u64{tile / job.row_tiles} << column_bits;
    const auto for_cells = [&](const Corner& corner, auto move) {
        const bool is_by_rows = corner.column_bytes < corner.row_bytes;
        unrolled<ITEMS>([&](int i) {
            const u32 index = i * THREADS + threadIdx.x;
            const u32 row = is_by_rows ? index >> column_bits : low_bits(index, row_bits);
            const u32 column = is_by_rows ? low_bits(index, column_bits) : index >> row_bits;
            if (top + row >= job.rows || left + column >= job.columns) return;
            const u32 slot = column << row_bits | row;
            move(shared_memory<Element>()[slot + (slot >> max(row_bits, 5u))],
                 corner.address + (top + row) * corner.row_bytes +
                     (left + column) * corner.column_bytes);
        });
    };
    for_cells(job.source, [](Element& slot, u64 cell) { slot = load_table<Element>(cell, 0); });
    __syncthreads();
    for_cells(job.target, [](Element& slot, u64 cell) { store_data(cell, slot); });
}

// The sum of the values of the threads before this one. `value` becomes that of all.
template <class F, class Value = typename F::Value>
INLINE Value sum_before(Value& value) {
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    Value through = value;
    unrolled<5>([&](int step) {
        const Value earlier = __shfl_up_sync(~0u, through, 1 << step);
        if (lane >> step) through = F::add(through, earlier);
    });
    Value* const warps = shared_memory<Value>();
    __syncthreads();
    if (lane == 31) warps[warp] = through;
    __syncthreads();
    Value before = F::sub(through, value);
    value = 0;
    unrolled<THREADS / 32>([&](int other) {
        if (other < warp) before = F::add(before, warps[other]);
        value = F::add(value, warps[other]);
    });
    return before;
}

template <class F>
INLINE typename F::Value sum_of(u64 cells, u64 first, u64 end) {
    typename F::Value sum = 0;
#pragma unroll 8
    for (u64 index = first + threadIdx.x; index < end; index += THREADS) {
        sum = F::add(sum, F::canonical(load_data<typename F::Value>(cells + index * sizeof(sum))));
    }
    sum_before<F>(sum);
    return sum;
}

// A block sums its share of a column.
template <class F>
INLINE void share_sums(const Jobs& jobs) {
    u32 block = blockIdx.x;
    const Column job = jobs.find<Column>(block);
    const auto sum = sum_of<F>(job.cells, block * job.share, min(job.len, (block + 1) * job.share));
    if (threadIdx.x == 0) store_data(job.partials + block * sizeof(sum), sum);
}

// A block starts from the sums of the shares before its own, and goes through that a tile at a
// time.
template <class F>
INLINE void running_sums(const Jobs& jobs) {
    using Value = typename F::Value;
    u32 block = blockIdx.x;
    const Column job = jobs.find<Column>(block);
    const u64 end = min(job.len, (block + 1) * job.share);
    Value earlier = sum_of<F>(job.partials, 0, block);
#pragma unroll 1
    for (u64 tile = block * job.share; tile < end; tile += TILE) {
        const u64 first = tile + threadIdx.x * ITEMS;
        const u64 address = job.cells + first * sizeof(Value);
        Value before[ITEMS], sum = 0;
        unrolled<ITEMS>([&](int i) {
            before[i] = first + i < end ? load_data<Value>(address + i * sizeof(Value)) : 0;
        });
        unrolled<ITEMS>([&](int i) {
            const Value own = F::canonical(before[i]);
            before[i] = sum;
            sum = F::add(sum, own);
        });
        const Value start = F::add(earlier, sum_before<F>(sum));
        unrolled<ITEMS>([&](int i) {
            if (first + i < end) store_data(address + i * sizeof(Value), F::add(start, before[i]));
        });
        earlier = F::add(earlier, sum);
    }
    if (end == job.len && threadIdx.x == 0) store_data(job.total, earlier);
}

}  // namespace provium::matrices

#define PROVIUM_KERNEL(name, function, Type)                                 \
    extern "C" __global__ void __launch_bounds__(provium::matrices::THREADS) \
        name(const __grid_constant__ provium::Jobs jobs) {                   \
        provium::matrices::function<provium::Type>(jobs);                    \
    }

#define PROVIUM_SUMS(field, F)                        \
    PROVIUM_KERNEL(field##_share_sums, share_sums, F) \
    PROVIUM_KERNEL(field##_running_sums, running_sums, F)

PROVIUM_KERNEL(copy_rectangles_4, copy, u32)
PROVIUM_KERNEL(copy_rectangles_8, copy, u64)
PROVIUM_SUMS(babybear, BabyBear)
PROVIUM_SUMS(koalabear, KoalaBear)
PROVIUM_SUMS(goldilocks, Goldilocks)
