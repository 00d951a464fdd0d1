// A stable LSD radix sort of 32-bit keys, a byte at a time from the lowest.
//
// In a pass, `sort_count` counts each digit in each tile of SORT_TILE keys, `sort_offsets` sums
// each digit's counts along the tiles, and `sort_keys` or `sort_pairs` orders each tile in shared
// memory and writes its runs of equal digits to their places. No block waits for another. Short
// runs cost more than low occupancy does, so tiles are large.
//
// Launch: blocks of THREADS, one for each digit in `sort_offsets` and for each tile in the others.
// Shared memory is a count for each digit, a `BlockScan`, and a `Tile` with or without its values.

#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

static_assert(THREADS == DIGITS, "each thread looks after one digit");

constexpr u32 WARPS = THREADS / 32;
constexpr int KEYS = SORT_TILE / THREADS;

struct BlockScan {
    u32 sums[WARPS];

    // The sum of the values of the threads before this one. `total` becomes that of all.
    INLINE u32 before(u32 value, u32& total) {
        u32 sum = value;
        unrolled<5>([&](int step) {
            const u32 earlier = __shfl_up_sync(ALL_LANES, sum, 1 << step);
            if (threadIdx.x % 32 >= 1 << step) sum += earlier;
        });
        if (threadIdx.x % 32 == 31) sums[threadIdx.x / 32] = sum;
        __syncthreads();
        total = 0;
        unrolled<WARPS>([&](int warp) {
            if (warp == threadIdx.x / 32) sum += total;
            total += sums[warp];
        });
        __syncthreads();
        return sum - value;
    }
};

struct Tile {
    BlockScan scan;
    // Each warp's count of each digit, and later where in the tile those keys start.
    u32 counts[WARPS][DIGITS];
    // What takes a key of each digit from its place in the sorted tile to that in the output.
    u32 offsets[DIGITS];
    u32 keys[SORT_TILE];
    u32 values[SORT_TILE];
};
static_assert(sizeof(Tile) == 4 * (8 + 9 * DIGITS + 2 * SORT_TILE));

INLINE u32 digit_of(const SortPass& pass, u32 key) {
    return key >> pass.shift & (DIGITS - 1);
}

INLINE u32 tile_len(const SortPass& pass) {
    return min(pass.len - blockIdx.x * SORT_TILE, SORT_TILE);
}

// A warp takes consecutive words of the tile, 32 at a time.
INLINE u32 own_place(int i) {
    return threadIdx.x / 32 * (32 * KEYS) + 32 * i + threadIdx.x % 32;
}

// The tile is filled up with the largest key, which a stable sort leaves at the end.
INLINE void load_tile(const SortPass& pass, u64 array, u32 (&words)[KEYS]) {
    const u64 start = array + u64{blockIdx.x} * SORT_TILE * 4 + own_place(0) * 4;
    unrolled<KEYS>([&](int i) {
        words[i] = own_place(i) < tile_len(pass) ? load_data<u32>(start + 128 * i) : ~0u;
    });
}

// The address of this tile's count of the thread's digit.
INLINE u64 own_count(const SortPass& pass) {
    return pass.counts + 4 * (u64{threadIdx.x} * pass.tiles + blockIdx.x);
}

// The filling is counted too, but nothing comes after it.
INLINE void count_digits(const SortPass& pass) {
    u32* const counts = shared_memory<u32>();
    u32 keys[KEYS];
    load_tile(pass, pass.keys, keys);
    counts[threadIdx.x] = 0;
    __syncthreads();
    unrolled<KEYS>([&](int i) { atomicAdd(&counts[digit_of(pass, keys[i])], 1); });
    __syncthreads();
    store_data(own_count(pass), counts[threadIdx.x]);
}

INLINE void sum_counts(const SortPass& pass) {
    using Counts = Batch<u32>;
    const u64 row = pass.counts + u64{blockIdx.x} * pass.tiles * 4;
    u32 carry = 0;
    for (u32 first = 0; first < pass.tiles; first += THREADS * Counts::SIZE) {
        const Places places{first + threadIdx.x * Counts::SIZE, 1, pass.tiles};
        Counts counts = Counts::load(row, places);
        u32 sum = 0;
        u32 total;
        counts.each([&](int i) {
            sum += counts.values[i];
            counts.values[i] = sum - counts.values[i];
        });
        const u32 before = carry + shared_memory<BlockScan>()->before(sum, total);
        counts.each([&](int i) { counts.values[i] += before; });
        counts.store(row, places);
        carry += total;
    }
    if (threadIdx.x == 0) set_element(pass.totals, blockIdx.x, carry);
}

// The lanes in which `flag` is zero or not, as it is in this one. From C++, the compiler would test
// the flag twice and double the instructions.
INLINE u32 lanes_alike(u32 flag) {
    u32 lanes;
    asm volatile(
        "{ .reg .pred is_zero;\n\t"
        "setp.eq.u32 is_zero, %1, 0;\n\t"
        "vote.sync.ballot.b32 %0, !is_zero, -1;\n\t"
        "@is_zero not.b32 %0, %0; }"
        : "=r"(lanes)
        : "r"(flag));
    return lanes;
}

// The number of the warp's earlier keys with this digit, which `counts` keeps track of.
INLINE u32 rank_in_warp(u32* counts, u32 digit) {
    // `match.any` takes a turn for each different value, so eight votes are faster.
    u32 peers = ALL_LANES;
    unrolled<8>([&](int bit) { peers &= lanes_alike(digit & 1 << bit); });
    const u32 lane = threadIdx.x % 32;
    const u32 rank = counts[digit] + __popc(low_bits(peers, lane));
    __syncwarp();
    if (peers >> lane == 1) counts[digit] = rank + 1;
    __syncwarp();
    return rank;
}

template <bool HAS_VALUES>
INLINE void distribute(const SortPass& pass) {
    Tile& tile = *shared_memory<Tile>();
    u32* const counts = tile.counts[threadIdx.x / 32];
    u32 keys[KEYS], values[KEYS], places[KEYS], unused;
    load_tile(pass, pass.keys, keys);
    if constexpr (HAS_VALUES) load_tile(pass, pass.values, values);
    const u32 in_earlier_tiles = load_data<u32>(own_count(pass));
    const u32 in_all_tiles = load_data<u32>(pass.totals + 4 * threadIdx.x);
    unrolled<WARPS>([&](int warp) { tile.counts[warp][threadIdx.x] = 0; });
    const u32 in_output = tile.scan.before(in_all_tiles, unused) + in_earlier_tiles;
    unrolled<KEYS>([&](int i) { places[i] = rank_in_warp(counts, digit_of(pass, keys[i])); });
    __syncthreads();

    u32 count = 0;
    unrolled<WARPS>([&](int warp) { count += tile.counts[warp][threadIdx.x]; });
    u32 start = tile.scan.before(count, unused);
    tile.offsets[threadIdx.x] = in_output - start;
    unrolled<WARPS>([&](int warp) {
        const u32 end = start + tile.counts[warp][threadIdx.x];
        tile.counts[warp][threadIdx.x] = start;
        start = end;
    });
    __syncthreads();

    unrolled<KEYS>([&](int i) {
        places[i] += counts[digit_of(pass, keys[i])];
        tile.keys[places[i]] = keys[i];
    });
    if constexpr (HAS_VALUES) unrolled<KEYS>([&](int i) { tile.values[places[i]] = values[i]; });
    __syncthreads();

    unrolled<KEYS>([&](int i) {
        const u32 place = i * THREADS + threadIdx.x;
        const u32 key = tile.keys[place];
        const u32 index = place + tile.offsets[digit_of(pass, key)];
        if (place < tile_len(pass)) {
            set_element(pass.sorted_keys, index, key);
            if constexpr (HAS_VALUES) set_element(pass.sorted_values, index, tile.values[place]);
        }
    });
}

}  // namespace provium::vector

PROVIUM_VECTOR_KERNEL(sort_count, SortPass, provium::vector::THREADS, 4, count_digits)
PROVIUM_VECTOR_KERNEL(sort_offsets, SortPass, provium::vector::THREADS, 4, sum_counts)
PROVIUM_VECTOR_KERNEL(sort_keys, SortPass, provium::vector::THREADS, 2, distribute<false>)
PROVIUM_VECTOR_KERNEL(sort_pairs, SortPass, provium::vector::THREADS, 2, distribute<true>)
