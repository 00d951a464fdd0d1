// The sponge and the upper levels of a Poseidon2 tree, with each state spread over several lanes.
// They give what tree.cuh gives with sponge.cuh, sooner, where there are few rows or nodes.
//
// Launch: `absorb_spread` in blocks of THREADS, and `compress_spread` in blocks of SPREAD_THREADS
// with a word of shared memory for each thread.
#pragma once

#include "hash/poseidon2_spread.cuh"
#include "hash/sponge.cuh"

namespace provium::merkle {

// As `absorb_job`. Lanes past the last row repeat the first, and store nothing.
template <class Spread>
INLINE void absorb_spread_job(const Absorb& job, const Rounds& rounds) {
    constexpr u32 RATE = Spread::WIDTH - Digest<u32>::LEN;
    if (u64{blockIdx.x} * THREADS >= job.rows * Spread::LANES) return;
    const Spread spread(rounds);
    const u32 lane = spread.lane;
    const u64 index = thread_index() / Spread::LANES;
    const bool is_real = index < job.rows && lane < Spread::WIDTH;
    const u64 row = index < job.rows ? index : 0;
    const u64 saved = job.states.row(row) + lane * job.states.column_bytes;
    u32 element = job.resumes && is_real ? load_data<u32>(saved) : 0;

    // Positions count from the start of the first block, in which `filled` are taken already.
    const u64 end = job.filled + job.columns;
    const auto has = [&](u64 block) {
        return lane < RATE && block + lane >= job.filled && block + lane < end;
    };
    const auto fetch = [&](u64 block) {
        const u64 cell = job.input.row(row) + (block + lane - job.filled) * job.input.column_bytes;
        return has(block) ? load_data<u32>(cell) : 0;
    };
    u32 coming = fetch(0);
#pragma unroll 1
    for (u64 block = 0; block < end; block += RATE) {
        if (has(block)) element = coming;
        if (block + RATE > end && job.digests == 0) break;
        coming = fetch(block + RATE);
        element = spread.permute(element);
    }
    if (!is_real) return;
    if (job.digests == 0) {
        store_data(saved, element);
    } else if (lane < Digest<u32>::LEN) {
        store_data(job.digests + row * DIGEST_BYTES + lane * sizeof(u32), element);
    }
}

// Each job has a row of the grid, and its own method. The longest rows are seldom the most.
template <class Spread>
INLINE void absorb_spread(const Absorbs& all) {
    using Whole = hash::Sponge<hash::Poseidon2Of31<typename Spread::F, Spread::WIDTH>>;
    const Absorb& job = all.jobs[blockIdx.y];
    job.is_spread ? absorb_spread_job<Spread>(job, all.rounds) : absorb_job<Whole>(job, all);
}

// As `compress`, with fewer nodes to a block. A level reaches the next through shared memory, in
// which node n has the children 2n and 2n + 1 too.
template <class Spread>
INLINE void compress_spread(const Compress& job) {
    constexpr u32 NODES = SPREAD_THREADS / Spread::LANES, LEN = Digest<u32>::LEN;
    const Levels& levels = job.levels;
    const Spread spread(job.rounds);
    follow_previous_kernel();
    const u32 own = threadIdx.x / Spread::LANES, lane = spread.lane;
    u32* const shared = shared_memory<u32>();
    u64 count = levels.count, children = 2 * count;
#pragma unroll 1
    for (u32 level = 0; level < levels.len; ++level, children = count, count = (count + 1) / 2) {
        if (level > 0) __syncthreads();
        const u32 share = NODES >> level;
        if (threadIdx.x / 32 * 32 >= share * Spread::LANES) continue;
        const u64 index = u64{blockIdx.x} * share + own;
        const bool is_real = own < share && index < count && lane < 2 * LEN;
        const u64 offset = ((levels.first >> level) + index) * DIGEST_BYTES;
        const u64 node = levels.nodes + offset + lane % LEN * sizeof(u32);
        const bool is_injected = levels.injected >> level & 1;
        // A missing child is zero.
        u32 element = 0, rows = 0;
        if (is_real && level == 0) {
            element = load_data<u32>(levels.nodes + 2 * offset + lane * sizeof(u32));
        } else if (is_real && 2 * index + lane / LEN < children) {
            element = shared[2 * LEN * (share + own) + lane];
        }
        if (is_real && is_injected && lane >= LEN) rows = load_data<u32>(node);
#pragma unroll 1
        for (u32 step = 0; step <= is_injected; ++step) {
            element = spread.permute(element);
            if (lane >= LEN) element = rows;
        }
        __syncwarp();
        if (!is_real || lane >= LEN) continue;
        store_data(node, element);
        shared[LEN * (share + own) + lane] = element;
    }
}

}  // namespace provium::merkle

#define PROVIUM_MERKLE_SPREAD(prefix, Field, width)                                               \
    PROVIUM_MERKLE_KERNEL(prefix, absorb_spread, width, Absorbs,                                  \
                          provium::hash::Poseidon2Spread<Field, width>)                           \
    extern "C" __global__ void __launch_bounds__(provium::merkle::SPREAD_THREADS, 1)              \
        prefix##_compress_spread_##width(const __grid_constant__ provium::merkle::Compress job) { \
        provium::merkle::compress_spread<provium::hash::Poseidon2Spread<Field, width>>(job);      \
    }
