// Rejection sampling from ChaCha, as a stream compaction by reduce-then-scan.
//
// The key stream is cut into slots of one candidate each, and a thread makes the slots of one
// ChaCha block. A thread block goes through a run of tiles. `count` adds up what each run keeps.
// `place` makes the words again, packs what a tile keeps in shared memory, and stores that in the
// order of the target's cells. So no word of the key stream lies in global memory, except in a
// target.
//
// Launch: blocks of THREADS with SHARED_BYTES, one for each run. `count` leaves out the last run.

#include "base/memory.cuh"
#include "field/babybear.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"
#include "hash/chacha.cuh"

namespace provium::masks {

constexpr u32 THREADS = 256;
constexpr u32 WARPS = THREADS / 32;
constexpr u32 MOST_TARGETS = 32;

// kernels/src/masks.rs mirrors these three and documents each field.
struct Candidates {
    chacha::KeyStream stream;
    u64 first_block;
    u32 first_slot;
    u32 is_straddling;
    u64 end_slot;
    u64 run_tiles;
    u64 counts;
};

struct Target {
    u64 address;
    u64 first_draw;
    u64 end_draw;
    u64 row_bytes;
    u64 column_bytes;
    Divisor columns;
};

struct Place {
    Candidates candidates;
    u64 drawn;
    u64 outcome;
    u64 target_count;
    Target targets[MOST_TARGETS];
};

// The slots of a ChaCha block.
template <class Value>
constexpr u32 BLOCK_SLOTS = chacha::BLOCK_WORDS * 4 / sizeof(Value);

// The ChaCha blocks of a warp. A candidate of two words can straddle two blocks, so the last lane
// only lends its first word to the one before.
template <class Value>
constexpr u32 WARP_BLOCKS = sizeof(Value) == 4 ? 32 : 31;

template <class Value>
constexpr u32 TILE_SLOTS = WARPS * WARP_BLOCKS<Value> * BLOCK_SLOTS<Value>;

template <class Value>
struct Shared {
    static constexpr u32 BANK_ROW = 128 / sizeof(Value);

    u64 sums[WARPS];
    u32 warp_counts[WARPS];
    Value padded[TILE_SLOTS<Value> + TILE_SLOTS<Value> / BANK_ROW];

    // The tile's element `index`. The padding spreads the lanes' first elements over the banks.
    INLINE Value& element(u32 index) { return padded[index + index / BANK_ROW]; }
};

constexpr u32 SHARED_BYTES = sizeof(Shared<u32>);
static_assert(sizeof(Shared<u64>) <= SHARED_BYTES);

// A thread's candidates of one tile.
template <class F>
struct Share {
    using Value = typename F::Value;
    static constexpr u32 SLOTS = BLOCK_SLOTS<Value>;

    Value values[SLOTS];
    u64 first_slot;
    // Bit i is set if candidate i is kept.
    u32 kept = 0;

    INLINE Share(const Candidates& candidates, u64 tile) {
        const u32 lane = threadIdx.x % 32;
        const u64 block = (tile * WARPS + threadIdx.x / 32) * WARP_BLOCKS<Value> + lane;
        u32 words[chacha::BLOCK_WORDS];
        chacha::block(candidates.stream, candidates.first_block + block, words);
        read(words, candidates.is_straddling);
        unrolled<SLOTS>([&](int i) { kept |= u32{values[i] < F::P} << i; });

        first_slot = block * SLOTS;
        if (block == 0) kept &= ~0u << candidates.first_slot;
        const bool has_slots = lane < WARP_BLOCKS<Value> && first_slot < candidates.end_slot;
        kept = has_slots ? low_bits(kept, min(candidates.end_slot - first_slot, u64{SLOTS})) : 0;
    }

    // The slot of the element that this thread keeps after `rank` others.
    INLINE u64 slot_of(u32 rank) const {
        u32 rest = kept;
        for (; rank != 0; --rank) rest &= rest - 1;
        return first_slot + __ffs(rest) - 1;
    }

    INLINE void read(u32 (&words)[chacha::BLOCK_WORDS], bool is_straddling) {
        if constexpr (sizeof(Value) == 4) {
            unrolled<SLOTS>([&](int i) { values[i] = words[i] >> 1; });
        } else {
            if (is_straddling) {
                const u32 next = __shfl_down_sync(ALL_LANES, words[0], 1);
                unrolled<chacha::BLOCK_WORDS - 1>([&](int i) { words[i] = words[i + 1]; });
                words[chacha::BLOCK_WORDS - 1] = next;
            }
            unrolled<SLOTS>([&](int i) { values[i] = u64{words[2 * i + 1]} << 32 | words[2 * i]; });
        }
    }
};

// Calls visit(tile) for each tile of the block's run, until it returns false.
template <class Value, class Visit>
INLINE void for_each_tile(const Candidates& candidates, Visit visit) {
    const u64 first = blockIdx.x * candidates.run_tiles;
    for (u64 tile = first; tile < first + candidates.run_tiles; ++tile) {
        if (tile * TILE_SLOTS<Value> >= candidates.end_slot || !visit(tile)) return;
    }
}

// The sum of the block's terms, for every thread. A kernel calls this at most once.
INLINE u64 block_sum(u64 term, u64 (&sums)[WARPS]) {
    unrolled<5>([&](int step) { term += __shfl_xor_sync(ALL_LANES, term, 1 << step); });
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = term;
    __syncthreads();
    u64 sum = 0;
    unrolled<WARPS>([&](int warp) { sum += sums[warp]; });
    return sum;
}

struct Prefix {
    u32 before;
    u32 total;
};

// The exclusive scan of the block's counts. A barrier must lie between two calls.
INLINE Prefix block_scan(u32 count, u32 (&warp_counts)[WARPS]) {
    const u32 lane = threadIdx.x % 32;
    u32 inclusive = count;
    unrolled<5>([&](int step) {
        const u32 earlier = __shfl_up_sync(ALL_LANES, inclusive, 1 << step);
        if (lane >> step != 0) inclusive += earlier;
    });
    if (lane == 31) warp_counts[threadIdx.x / 32] = inclusive;
    __syncthreads();
    Prefix prefix = {inclusive - count, 0};
    unrolled<WARPS>([&](u32 warp) {
        if (warp < threadIdx.x / 32) prefix.before += warp_counts[warp];
        prefix.total += warp_counts[warp];
    });
    return prefix;
}

template <class F, class Value = typename F::Value>
INLINE void count(const Candidates& candidates) {
    u64 kept = 0;
    for_each_tile<Value>(candidates, [&](u64 tile) {
        kept += __popc(Share<F>(candidates, tile).kept);
        return true;
    });
    kept = block_sum(kept, shared_memory<Shared<Value>>()->sums);
    if (threadIdx.x == 0) store_data(candidates.counts + blockIdx.x * sizeof(u64), kept);
}

// Stores those of the tile's elements, which are the draws from `first` to `end`, that the target
// takes.
template <class Value>
INLINE void store_tile(Shared<Value>& shared, u64 first, u64 end, const Target& target) {
    const u64 from = max(first, target.first_draw);
    const u64 to = min(end, target.end_draw);
    if (from >= to) return;
    const u32 len = to - from;
    const u32 first_element = from - first;
    const Divisor columns = target.columns;
    const u64 first_row = (from - target.first_draw) / columns.value;
    const u32 first_column = from - target.first_draw - first_row * columns.value;
    const u64 row_bytes = target.row_bytes;
    const u64 column_bytes = target.column_bytes;
    const u64 corner = target.address + first_row * row_bytes;
    const auto store_cell = [&](u32 row, u32 column, u32 index) {
        store_data(corner + row * row_bytes + column * column_bytes,
                   shared.element(first_element + index));
    };

    if (column_bytes > row_bytes && columns.value <= THREADS) {
        // Neighbouring threads go down a column. The first and last rows may be the tile's in part.
        const u32 height = (first_column + len + columns.value - 1) / columns.value;
        const Divisor rows = {height, ~0u / height};
        for (u32 cell = threadIdx.x; cell < height * columns.value; cell += THREADS) {
            u32 row = cell;
            const u32 column = rows.divide(row);
            const u32 index = row * columns.value + column - first_column;
            if (index < len) store_cell(row, column, index);
        }
    } else {
        for (u32 index = threadIdx.x; index < len; index += THREADS) {
            u32 column = first_column + index;
            const u32 row = columns.divide(column);
            store_cell(row, column, index);
        }
    }
}

INLINE void report(const Place& job, u64 drawn, u64 end_slot) {
    if (job.outcome == 0) return;
    store_data(job.outcome, drawn);
    store_data(job.outcome + sizeof(u64), end_slot - job.candidates.first_slot);
}

template <class F, class Value = typename F::Value>
INLINE void place(const Place& job) {
    const Candidates& candidates = job.candidates;
    Shared<Value>& shared = *shared_memory<Shared<Value>>();
    const auto count_of = [&](u32 run) { return load_table<u64>(candidates.counts, run); };
    u64 earlier = 0;
    for (u32 run = threadIdx.x; run < blockIdx.x; run += THREADS) earlier += count_of(run);
    u64 drawn = job.drawn + block_sum(earlier, shared.sums);

    const u64 wanted = job.targets[job.target_count - 1].end_draw;
    const bool is_last_run = blockIdx.x + 1 == gridDim.x;
    if (drawn >= wanted) return;
    if (!is_last_run && drawn + count_of(blockIdx.x) <= job.targets[0].first_draw) return;

    u32 target = 0;
    for_each_tile<Value>(candidates, [&](u64 tile) {
        const Share<F> share(candidates, tile);
        const Prefix prefix = block_scan(__popc(share.kept), shared.warp_counts);
        u32 index = prefix.before;
        unrolled<Share<F>::SLOTS>([&](int i) {
            if (share.kept >> i & 1) shared.element(index++) = share.values[i];
        });
        if (drawn + prefix.before < wanted && wanted <= drawn + index) {
            report(job, wanted, share.slot_of(wanted - 1 - drawn - prefix.before) + 1);
        }
        __syncthreads();

        const u64 end = drawn + prefix.total;
        for (; target < job.target_count; ++target) {
            store_tile(shared, drawn, end, job.targets[target]);
            if (job.targets[target].end_draw > end) break;
        }
        drawn = end;
        return drawn < wanted;
    });
    if (is_last_run && drawn < wanted && threadIdx.x == 0) report(job, drawn, candidates.end_slot);
}

}  // namespace provium::masks

#define PROVIUM_KERNEL(name, F, stage, Argument)                                     \
    extern "C" __global__ void __launch_bounds__(provium::masks::THREADS)            \
        name##_masks_##stage(const __grid_constant__ provium::masks::Argument job) { \
        provium::masks::stage<provium::F>(job);                                      \
    }

#define PROVIUM_DRAW(name, F)                  \
    PROVIUM_KERNEL(name, F, count, Candidates) \
    PROVIUM_KERNEL(name, F, place, Place)

PROVIUM_DRAW(babybear, BabyBear)
PROVIUM_DRAW(koalabear, KoalaBear)
PROVIUM_DRAW(goldilocks, Goldilocks)
