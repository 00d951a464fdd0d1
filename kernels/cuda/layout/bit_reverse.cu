// The bit reversal of a matrix's rows, for any element type, in place or into another matrix.
//
// A row is `width` units of 4 or 16 bytes. Split a row's index into (high, middle, low), where high
// and low have `tile_bits` bits. The rows with one middle form a tile of 2^tile_bits contiguous
// runs, and reversal transposes it into the tile of the reversed middle. A block swaps several such
// pairs of tiles through shared memory, so that both sides read and write whole runs.

#include "base/base.cuh"
#include "base/memory.cuh"

namespace provium {

// kernels/src/bit_reverse.rs mirrors this and documents each field.
struct BitReverse {
    u64 source;
    u64 target;
    u64 items;
    u64 row_units;
    Divisor width;
    Divisor run;
    u32 log_rows;
    u32 tile_bits;
    u32 block_items;
    u32 log_sharers;
};
static_assert(sizeof(BitReverse) == 64);

// `index` with its low `bits` bits reversed.
INLINE u64 partner_of(u64 index, u32 bits) {
    return bits == 0 ? index : index >> bits << bits | __brevll(index) >> (64 - bits);
}

// Launch: a block for every `block_items` tiles, with 2^log_sharers threads for each unit of a run
// of each tile, and shared memory for two copies of those tiles with a row of padding after each
// run.
template <class Unit>
INLINE void bit_reverse_tiles(const BitReverse& job) {
    const u32 bits = job.tile_bits;
    const u32 middle_bits = job.log_rows - 2 * bits;
    u32 unit = threadIdx.x;
    const u32 runs = job.run.divide(unit);
    const u32 local_item = runs >> job.log_sharers;
    const u32 first = low_bits(runs, job.log_sharers);
    const u32 sharers = 1u << job.log_sharers;
    const u64 item = u64{blockIdx.x} * job.block_items + local_item;
    const u64 partner = partner_of(item, middle_bits);
    const bool works = item < job.items && item <= partner;

    const auto offset = [&](u64 tile) {
        const u64 column = tile >> middle_bits;
        const u64 middle = tile - (column << middle_bits);
        return (((column << (middle_bits + bits)) + middle) * job.run.value + unit) * sizeof(Unit);
    };
    const u64 here = offset(item);
    const u64 there = offset(partner);
    const u64 run_bytes = u64{job.run.value} * sizeof(Unit) << middle_bits;
    const u32 run_slots = job.run.value + job.width.value;
    const u32 tile_slots = run_slots << bits;
    Unit* const tiles = shared_memory<Unit>() + 2 * local_item * tile_slots;

    if (works) {
#pragma unroll 4
        for (u32 high = first; high >> bits == 0; high += sharers) {
            const Unit mine = load_data<Unit>(job.source + here + high * run_bytes);
            const Unit theirs = load_data<Unit>(job.source + there + high * run_bytes);
            tiles[high * run_slots + unit] = mine;
            tiles[tile_slots + high * run_slots + unit] = theirs;
        }
    }
    __syncthreads();
    if (works) {
        const u32 low = job.width.divide(unit);
        const Unit* const column = tiles + reverse_bits(low, bits) * run_slots + unit;
#pragma unroll 4
        for (u32 high = first; high >> bits == 0; high += sharers) {
            const u32 slot = reverse_bits(high, bits) * job.width.value;
            store_data(job.target + there + high * run_bytes, column[slot]);
            if (item != partner) {
                store_data(job.target + here + high * run_bytes, column[tile_slots + slot]);
            }
        }
    }
}

// For rows that are long enough to be moved one by one. Launch: a block for every `block_items`
// rows, with `width` threads for each, and any number of blocks along y to share a row. There is no
// shared memory.
template <class Unit>
INLINE void bit_reverse_rows(const BitReverse& job) {
    u32 first = threadIdx.x;
    const u64 row = u64{blockIdx.x} * job.block_items + job.width.divide(first);
    const u64 partner = partner_of(row, job.log_rows);
    if (row >= job.items || row > partner) return;
    const u64 stride = u64{gridDim.y} * job.width.value;
    for (u64 unit = u64{blockIdx.y} * job.width.value + first; unit < job.row_units;
         unit += stride) {
        const u64 here = (row * job.row_units + unit) * sizeof(Unit);
        const u64 there = (partner * job.row_units + unit) * sizeof(Unit);
        const Unit mine = load_data<Unit>(job.source + here);
        const Unit theirs = load_data<Unit>(job.source + there);
        store_data(job.target + there, mine);
        store_data(job.target + here, theirs);
    }
}

}  // namespace provium

#define PROVIUM_KERNEL(name, Unit, bytes)                                                        \
    extern "C" __global__ void name##_##bytes(const __grid_constant__ provium::BitReverse job) { \
        provium::name<Unit>(job);                                                                \
    }

PROVIUM_KERNEL(bit_reverse_tiles, provium::u32, 4)
PROVIUM_KERNEL(bit_reverse_tiles, uint4, 16)
PROVIUM_KERNEL(bit_reverse_rows, provium::u32, 4)
PROVIUM_KERNEL(bit_reverse_rows, uint4, 16)
