// Sponges, tree levels and the proof-of-work search over a permutation `H`. All have blocks of
// THREADS threads and no shared memory.
#pragma once

#include "base/memory.cuh"
#include "merkle/params.cuh"

namespace provium::merkle {

template <class H>
struct Digest {
    static constexpr int LEN = DIGEST_BYTES / sizeof(typename H::Value);
    typename H::Value at[LEN];

    static INLINE Digest of(const typename H::State& state) {
        Digest digest;
        unrolled<LEN>([&](auto i) { digest.at[i] = state[i]; });
        return digest;
    }

    template <int FIRST>
    INLINE void put(typename H::State& state) const {
        unrolled<LEN>([&](auto i) { state[FIRST + i] = at[i]; });
    }
};

INLINE u64 thread_index() {
    return u64{blockIdx.x} * THREADS + threadIdx.x;
}

// A thread for each row feeds its cells to a sponge that overwrites. The sponge starts from zero or
// from `states`, and ends in `digests` or in `states`.
template <class H>
INLINE void absorb(const Absorb& job) {
    using Value = typename H::Value;
    constexpr int RATE = H::WIDTH - Digest<H>::LEN;
    const u64 row = thread_index();
    if (row >= job.rows) return;
    const auto saved = [&](int i) { return job.states.row(row) + i * job.states.column_bytes; };
    typename H::State state = {};
    if (job.resumes) unrolled<H::WIDTH>([&](auto i) { state[i] = load_data<Value>(saved(i)); });

    u64 cell = job.input.row(row), left = job.columns;
    u32 filled = job.filled;
#pragma unroll 1
    do {
        if (filled == 0 && left >= RATE) {
            unrolled<RATE>([&](auto i) {
                state[i] = load_data<Value>(cell);
                cell += job.input.column_bytes;
            });
            left -= RATE;
        } else {
            const u32 end = filled + min(left, u64{RATE - filled});
            unrolled<RATE>([&](auto i) {
                if (i < filled || i >= end) return;
                state[i] = load_data<Value>(cell);
                cell += job.input.column_bytes;
            });
            if (end < RATE && job.digests == 0) break;
            left -= end - filled;
            filled = 0;
        }
        H::permute(state, job.rounds);
    } while (left > 0);

    if (job.digests != 0) {
        store_data(job.digests + row * DIGEST_BYTES, Digest<H>::of(state));
    } else {
        unrolled<H::WIDTH>([&](auto i) { store_data(saved(i), state[i]); });
    }
}

// Node n has the children 2n and 2n + 1. A block makes THREADS nodes of the level that starts at
// `first`, then their parents, and so on. A node of an injected level holds the digest of its rows.
template <class H>
INLINE void compress(const Compress& job) {
    u64 count = job.count;
#pragma unroll 1
    for (u32 level = 0; level < job.levels; ++level, count = (count + 1) / 2) {
        if (level > 0) __syncthreads();
        const u32 share = THREADS >> level;
        const u64 index = u64{blockIdx.x} * share + threadIdx.x;
        if (threadIdx.x >= share || index >= count) continue;
        const u64 offset = ((job.first >> level) + index) * DIGEST_BYTES;
        typename H::State state;
        load_data<Digest<H>>(job.nodes + 2 * offset).template put<0>(state);
        u64 right = 2 * offset + DIGEST_BYTES;
#pragma unroll 1
        for (u32 step = 0; step <= (job.injected >> level & 1); ++step, right = offset) {
            load_data<Digest<H>>(job.nodes + right).template put<Digest<H>::LEN>(state);
            H::permute(state, job.rounds);
        }
        store_data(job.nodes + offset, Digest<H>::of(state));
    }
}

// A thread for each candidate. `found` ends as the complement of the first index that passes, or 0.
template <class H>
INLINE void grind(const Grind& job) {
    using F = typename H::F;
    u32* const found = reinterpret_cast<u32*>(job.found);
    const u32 index = thread_index();
    if (index >= job.count || ~index < *static_cast<volatile u32*>(found)) return;
    typename H::Value witness = job.first + index, sample = 0;
    if constexpr (sizeof(witness) == 4) witness = F::from_integer(witness);
    typename H::State state;
    unrolled<H::WIDTH>([&](auto i) { state[i] = i == job.slot ? witness : job.state[i]; });
    H::permute(state, job.rounds);
    unrolled<H::WIDTH>([&](auto i) { sample = i == job.sample ? state[i] : sample; });
    if ((F::to_integer(sample) & job.mask) == 0) atomicMax(found, ~index);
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
        provium::merkle::name<__VA_ARGS__>(job);                                     \
    }

// The kernels of a 31-bit field, whose permutations are `Hash<16>` and `Hash<24>`.
#define PROVIUM_MERKLE_KERNELS_31(field, Hash)                     \
    PROVIUM_MERKLE_KERNEL(field, absorb, 16, Absorb, Hash<16>)     \
    PROVIUM_MERKLE_KERNEL(field, absorb, 24, Absorb, Hash<24>)     \
    PROVIUM_MERKLE_KERNEL(field, compress, 16, Compress, Hash<16>) \
    PROVIUM_MERKLE_KERNEL(field, grind, 16, Grind, Hash<16>)       \
    PROVIUM_MERKLE_KERNEL(field, grind, 24, Grind, Hash<24>)       \
    PROVIUM_MERKLE_KERNEL(field, gather, 16, Gather, Hash<16>)
