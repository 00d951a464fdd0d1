// A tiled transpose of consecutive row-major matrices into column-major ones, for elements of 4, 8
// or 32 bytes.
//
// A block moves a tile through shared memory, so that it both reads and writes whole runs. A tile
// has a fixed number of elements, but the host picks its sides: 2^column_bits columns of 2^row_bits
// rows of as many matrices as that leaves room for. So narrow and tiny matrices fill it too.
//
// Launch: a block of THREADS for each tile, in a grid of any shape, with shared memory for a tile
// and its padding.

#include "base/base.cuh"
#include "base/memory.cuh"

namespace provium::transpose {

// kernels/src/transpose.rs mirrors these two and documents each field.
struct Step {
    u64 position;
    u32 slot;
    i32 matrix;
    i32 row;
    i32 column;
};

struct Job {
    u64 source;
    u64 target;
    u64 rows;
    u64 columns;
    u64 count;
    u64 row_tiles;
    u64 column_tiles;
    u64 tiles;
    u32 row_bits;
    u32 column_bits;
    u32 padding_period_bits;
    u32 padding;
    Step reads[16];
    Step writes[16];
};
static_assert(sizeof(Job) == 848);

constexpr u32 THREADS = 256;
constexpr u32 TILE_BYTES = 16 << 10;

struct alignas(16) Wide {
    uint4 halves[2];
};

// A place in a tile, or in the whole batch.
template <class Index>
struct Place {
    Index matrix;
    Index row;
    Index column;
};

// The place of a tile's element `index`, counted along rows or along columns.
template <bool ALONG_ROWS>
INLINE Place<u32> place_of(u32 index, const Job& job) {
    const u32 fast_bits = ALONG_ROWS ? job.column_bits : job.row_bits;
    const u32 bits = job.row_bits + job.column_bits;
    const u32 fast = index & ((1 << fast_bits) - 1);
    const u32 slow = (index & ((1 << bits) - 1)) >> fast_bits;
    return {index >> bits, ALONG_ROWS ? slow : fast, ALONG_ROWS ? fast : slow};
}

// The position of `place` in the source, or in the target.
template <bool ALONG_ROWS, class Index>
INLINE u64 position_of(const Place<Index>& place, const Job& job) {
    const u64 within =
        ALONG_ROWS ? place.row * job.columns + place.column : place.column * job.rows + place.row;
    return place.matrix * (job.rows * job.columns) + within;
}

INLINE u32 slot_of(const Place<u32>& place, const Job& job) {
    const u32 index = (place.matrix << job.row_bits | place.row) << job.column_bits | place.column;
    return index + (index >> job.padding_period_bits) * job.padding;
}

// Calls visit(i, is inside, position, slot) for each of the thread's elements of the tile at
// `corner`. The bits of a thread's index and those of i * THREADS do not meet, so positions and
// slots are sums of a part for the thread and a part for i, which the host works out.
template <bool ALONG_ROWS, int ITEMS, class Visit>
INLINE void for_each_element(const Job& job, const Place<u64>& corner, Visit visit) {
    const Place<u32> own = place_of<ALONG_ROWS>(threadIdx.x, job);
    const auto room = [](u64 left, u32 used) {
        return static_cast<i32>(min(left, u64{ITEMS * THREADS}) - used);
    };
    const i32 matrices = room(job.count - corner.matrix, own.matrix);
    const i32 rows = room(job.rows - corner.row, own.row);
    const i32 columns = room(job.columns - corner.column, own.column);
    const u64 position = position_of<ALONG_ROWS>(corner, job) + position_of<ALONG_ROWS>(own, job);
    const u32 slot = slot_of(own, job);
    unrolled<ITEMS>([&](int i) {
        const Step& step = ALONG_ROWS ? job.reads[i] : job.writes[i];
        const bool is_inside = step.matrix < matrices && step.row < rows && step.column < columns;
        visit(i, is_inside, position + step.position, slot + step.slot);
    });
}

// Tiles are numbered along the shorter side first, so that blocks that run together share pages.
INLINE Place<u64> corner_of(u64 tile, const Job& job, u32 tile_bits) {
    const bool is_tall = job.row_tiles >= job.column_tiles;
    const u64 across = is_tall ? job.column_tiles : job.row_tiles;
    const u64 along = is_tall ? job.row_tiles : job.column_tiles;
    const u64 line = tile / across;
    const u64 fast = tile - line * across;
    const u64 group = line / along;
    const u64 slow = line - group * along;
    return {group << (tile_bits - job.row_bits - job.column_bits),
            (is_tall ? slow : fast) << job.row_bits, (is_tall ? fast : slow) << job.column_bits};
}

template <class Element, u32 TILE_BITS>
INLINE void run(const Job& job) {
    static_assert(sizeof(Element) << TILE_BITS == TILE_BYTES);
    constexpr int ITEMS = (1 << TILE_BITS) / THREADS;
    const u64 tile = u64{blockIdx.y} * gridDim.x + blockIdx.x;
    if (tile >= job.tiles) return;
    const Place<u64> corner = corner_of(tile, job, TILE_BITS);
    Element* const slots = shared_memory<Element>();

    Element elements[ITEMS] = {};
    for_each_element<true, ITEMS>(job, corner, [&](int i, bool is_inside, u64 position, u32) {
        if (is_inside) elements[i] = load_data<Element>(job.source + position * sizeof(Element));
    });
    for_each_element<true, ITEMS>(job, corner,
                                  [&](int i, bool, u64, u32 slot) { slots[slot] = elements[i]; });
    __syncthreads();
    for_each_element<false, ITEMS>(job, corner, [&](int, bool is_inside, u64 position, u32 slot) {
        const Element element = slots[slot];
        if (is_inside) store_data(job.target + position * sizeof(Element), element);
    });
}

}  // namespace provium::transpose

#define PROVIUM_KERNEL(Element, bytes, tile_bits)                                \
    extern "C" __global__ void __launch_bounds__(provium::transpose::THREADS)    \
        transpose_##bytes(const __grid_constant__ provium::transpose::Job job) { \
        provium::transpose::run<provium::Element, tile_bits>(job);               \
    }

PROVIUM_KERNEL(u32, 4, 12)
PROVIUM_KERNEL(u64, 8, 11)
PROVIUM_KERNEL(transpose::Wide, 32, 9)
