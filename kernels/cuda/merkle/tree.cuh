// Merkle trees and the proof-of-work search, over any hash whose digests have DIGEST_BYTES.
//
// A hash `H` gives these. Each `job` is the kernel's argument, which has the hash's constants too.
//   Value                       the word of a cell.
//   State                       an array of WIDTH words: a row's hash between groups of columns.
//   start(state)                begins a row.
//   absorb(state, cell, job, all)  takes the cells of one of the argument's jobs from the address
//                               `cell` on. The row ends with them unless `job.digests` is 0.
//   digest(state)               the `Digest` of a row that has ended.
//   compress(left, right, job)  the `Digest` of a node.
//   sample(candidate, job)      the integer that a challenger samples after it observes a witness.
//
// Launch: blocks of THREADS, and no shared memory.
#pragma once

#include <type_traits>

#include "base/memory.cuh"
#include "merkle/params.cuh"

namespace provium::merkle {

template <class Word>
struct Digest {
    static constexpr int LEN = DIGEST_BYTES / sizeof(Word);
    Word at[LEN];
};

INLINE u64 thread_index() {
    return u64{blockIdx.x} * THREADS + threadIdx.x;
}

// A thread for each row hashes its cells, in either layout. It starts afresh or from `states`, and
// ends in `digests` or in `states`.
template <class H, class Job, class Jobs>
INLINE void absorb_job(const Job& job, const Jobs& all) {
    const u64 row = thread_index();
    if (row >= job.rows) return;
    const auto saved = [&](int i) { return job.states.row(row) + i * job.states.column_bytes; };
    typename H::State state;
    using Word = std::remove_extent_t<typename H::State>;
    H::start(state);
    if (job.resumes) unrolled<H::WIDTH>([&](auto i) { state[i] = load_data<Word>(saved(i)); });
    H::absorb(state, job.input.row(row), job, all);
    if (job.digests != 0) {
        store_data(job.digests + row * DIGEST_BYTES, H::digest(state));
    } else {
        unrolled<H::WIDTH>([&](auto i) { store_data(saved(i), state[i]); });
    }
}

// Each job has a row of the grid. A single one has code of its own, in which its fields are
// constant operands: that makes the hashing of a large matrix up to a sixth faster.
template <class H, class Jobs>
INLINE void absorb(const Jobs& all) {
    if (gridDim.y == 1) return absorb_job<H>(all.jobs[0], all);
    absorb_job<H>(all.jobs[blockIdx.y], all);
}

// Node n has the children 2n and 2n + 1. A block makes THREADS nodes of the level that starts at
// `first`, then their parents, and so on. A node of an injected level already holds the digest of
// its rows, which a second compression takes in.
template <class H, class Job>
INLINE void compress(const Job& job) {
    using Node = typename H::Digest;
    const Levels& levels = job.levels;
    u64 count = levels.count;
#pragma unroll 1
    for (u32 level = 0; level < levels.len; ++level, count = (count + 1) / 2) {
        if (level > 0) __syncthreads();
        const u32 share = THREADS >> level;
        const u64 index = u64{blockIdx.x} * share + threadIdx.x;
        if (threadIdx.x >= share || index >= count) continue;
        const u64 offset = ((levels.first >> level) + index) * DIGEST_BYTES;
        Node node = load_data<Node>(levels.nodes + 2 * offset);
        u64 right = 2 * offset + DIGEST_BYTES;
#pragma unroll 1
        for (u32 step = 0; step <= (levels.injected >> level & 1); ++step, right = offset) {
            node = H::compress(node, load_data<Node>(levels.nodes + right), job);
        }
        store_data(levels.nodes + offset, node);
    }
}

// A thread for each candidate. `found` ends as the complement of the first index that passes, or 0.
template <class H, class Job>
INLINE void grind(const Job& job) {
    u32* const found = reinterpret_cast<u32*>(job.found);
    const u32 index = thread_index();
    if (index >= job.count || ~index < *static_cast<volatile u32*>(found)) return;
    if ((H::sample(job.first + index, job) & job.mask) == 0) atomicMax(found, ~index);
}

// A warp for each run copies its elements next to each other. The host has checked the runs.
template <class H>
INLINE void gather(const Gather& job) {
    using Value = typename H::Value;
    const u64 index = thread_index() / 32;
    if (index >= job.count) return;
    const Run run = load_data<Run>(job.runs + index * sizeof(Run));
    const Value* const source = reinterpret_cast<const Value*>(run.source);
#pragma unroll 8
    for (u64 i = threadIdx.x % 32; i < run.len; i += 32) {
        store_data(run.target + i * sizeof(Value), __ldg(source + i * run.stride));
    }
}

}  // namespace provium::merkle

#define PROVIUM_MERKLE_KERNEL(field, name, width, Job, ...)                          \
    extern "C" __global__ void __launch_bounds__(provium::merkle::THREADS)           \
        field##_##name##_##width(const __grid_constant__ provium::merkle::Job job) { \
        provium::follow_previous_kernel();                                           \
        provium::merkle::name<__VA_ARGS__>(job);                                     \
    }

#define PROVIUM_MERKLE_HASHING(prefix, Hash, width)                       \
    PROVIUM_MERKLE_KERNEL(prefix, absorb, width, Absorbs, Hash<width>)    \
    PROVIUM_MERKLE_KERNEL(prefix, compress, width, Compress, Hash<width>) \
    PROVIUM_MERKLE_KERNEL(prefix, grind, width, Grind, Hash<width>)

// The kernels of a field whose hashes are `Hash<narrow>` and `Hash<wide>`.
#define PROVIUM_MERKLE_KERNELS(field, Hash, narrow, wide) \
    PROVIUM_MERKLE_HASHING(field, Hash, narrow)           \
    PROVIUM_MERKLE_HASHING(field, Hash, wide)             \
    PROVIUM_MERKLE_KERNEL(field, gather, narrow, Gather, Hash<narrow>)
