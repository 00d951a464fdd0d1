// Both passes of a 31-bit NTT in one launch, so that the data between them stays in L2.
//
// The *strided* pass does the stages over all but the lowest ten bits of a row's index, on tiles of
// 1024 points by 16 words. The pass over *runs* does the other ten, with a warp for each of 16
// runs. ACROSS is DOWN with the results of the runs transposed into natural order.
//
// Blocks draw tickets from a counter, and tickets alternate between the passes. The second pass is
// `lag` tiles behind the first, which is at least a column. So one of its tiles waits only for
// tiles of the first pass with earlier tickets. Their blocks are running already, and wait for
// nothing. The launch therefore ends however blocks are scheduled, and whatever else the GPU runs.
//
// Layout: column-major, aligned to 16 bytes. The counters are COUNTER_BYTES apart and start at
// zero.
//   The first counts tickets, and each further one the finished tiles of a column's first pass.
// Launch: 2 (tiles + lag) blocks of PAIR_THREADS, with PAIR_SHARED_BYTES.
#pragma once

#include "ntt/nodes.cuh"

namespace provium::ntt {

template <class F, Walk WALK>
class PairTile {
    static constexpr Walk WAY = WALK == UP ? UP : DOWN;
    using Nodes = Node<F, WAY>;

  public:
    INLINE PairTile(const PassPair& job, u32 number)
        : job(job),
          column(number >> (job.log_rows - PAIR_TILE_BITS)),
          tile(low_bits(number, job.log_rows - PAIR_TILE_BITS)) {}

    INLINE void first_pass() {
        WALK == UP ? runs(job.source, job.between) : strided(job.source, job.between);
        __syncthreads();
        if (threadIdx.x != 0) return;
        asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter()) : "memory");
    }

    INLINE void second_pass() {
        u32 finished = 0;
#pragma unroll 1
        while (threadIdx.x == 0 && finished >> (job.log_rows - PAIR_TILE_BITS) == 0) {
            asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                         : "=r"(finished)
                         : "l"(counter())
                         : "memory");
        }
        __syncthreads();
        if constexpr (WALK == UP) strided(job.between, job.target);
        if constexpr (WALK == DOWN) runs(job.between, job.target);
        if constexpr (WALK == ACROSS) runs_across(job.between, job.target);
    }

  private:
    const PassPair& job;
    const u32 column, tile;
    u32 x[32];

    INLINE u64 counter() const { return job.counters + u64{1 + column} * COUNTER_BYTES; }

    INLINE u32* start(const Columns& matrix) const {
        return reinterpret_cast<u32*>(matrix.address + column * matrix.stride);
    }

    INLINE Nodes node(u32 pair, u32 stride = 1) const {
        return {job.table + pair * sizeof(TwiddlePair<F>), stride};
    }

    // What the launch will not touch again should leave L2 first.
    template <bool IS_FIRST, class T>
    static INLINE T read(const T* address) {
        return IS_FIRST ? __ldcs(address) : __ldcg(address);
    }

    template <int LOG_ROWS = MAX_PAIRED_BITS>
    INLINE void strided(const Columns& from, const Columns& to) {
        if constexpr (LOG_ROWS > MIN_PAIRED_BITS) {
            if (job.log_rows < LOG_ROWS) return strided<LOG_ROWS - 1>(from, to);
        }
        constexpr int STRIDE = 1 << (LOG_ROWS - 10);
        const u32 word = threadIdx.x % 16, group = threadIdx.x / 16;
        // Registers differ in the upper five bits of a point, or in the lower five.
        const auto point = [&](bool is_upper, u32 i) {
            return is_upper ? 32 * i + group : 32 * group + i;
        };
        const auto slot = [&](bool is_upper, u32 i) -> u32& {
            return shared_memory<u32>()[word + 16 * (is_upper ? 33 * i + group : 33 * group + i)];
        };
        const auto upper = [&] { node(NodeTable::FIRST).transform(x, job.is_plain); };
        const auto lower = [&] {
            node(NodeTable::SECOND + group * NodeTable::NODE).template transform<LOG_ROWS - 15>(x);
        };
        constexpr bool IS_FIRST = WAY == DOWN;
        const u32* const source = start(from) + 16 * tile + word + point(IS_FIRST, 0) * STRIDE;
        unrolled<32>(
            [&](auto i) { x[i] = read<IS_FIRST>(source + i * (IS_FIRST ? 32 : 1) * STRIDE); });
        IS_FIRST ? upper() : lower();
        unrolled<32>([&](auto i) { slot(IS_FIRST, i) = x[i]; });
        __syncthreads();
        unrolled<32>([&](auto i) { x[i] = slot(!IS_FIRST, i); });
        IS_FIRST ? lower() : upper();
        u32* const target = start(to) + 16 * tile + word + point(!IS_FIRST, 0) * STRIDE;
        unrolled<32>([&](auto i) {
            if constexpr (IS_FIRST) store(target + i * STRIDE, x[i]);
            if constexpr (!IS_FIRST) __stcs(target + i * 32 * STRIDE, F::canonical(x[i]));
        });
    }

    INLINE uint4 quad(int i) const { return {x[4 * i], x[4 * i + 1], x[4 * i + 2], x[4 * i + 3]}; }

    INLINE void set_quad(int i, uint4 words) {
        x[4 * i] = words.x, x[4 * i + 1] = words.y, x[4 * i + 2] = words.z, x[4 * i + 3] = words.w;
    }

    // A run lies in shared memory as 32 rows of 32 words, with four more for padding. A thread has
    // a column for the run's node, and a row for the last.
    INLINE void runs(const Columns& from, const Columns& to) {
        const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, run = 16 * tile + warp;
        u32* const words = shared_memory<u32>() + warp * 32 * 36;
        uint4* const row = reinterpret_cast<uint4*>(words) + 9 * lane;
        uint4* const in_order = reinterpret_cast<uint4*>(words) + lane + lane / 8;
        const u32* const source = start(from) + 1024 * run;
        u32* const target = start(to) + 1024 * run;
        const Nodes own = node(NodeTable::RUNS + run * NodeTable::RUN);
        const Nodes last = node(NodeTable::LAST + lane, 32);
        if constexpr (WALK == DOWN) {
            unrolled<32>([&](auto i) { x[i] = read<false>(source + lane + 32 * i); });
            own.transform_run(x, lane);
            unrolled<32>([&](auto i) { words[36 * i + lane] = x[i]; });
            __syncwarp();
            unrolled<8>([&](auto i) { set_quad(i, row[i]); });
            last.transform(x);
            unrolled<32>([&](auto i) { x[i] = F::canonical(x[i]); });
            unrolled<8>([&](auto i) { row[i] = quad(i); });
            __syncwarp();
            uint4* const quads = reinterpret_cast<uint4*>(target) + lane;
            unrolled<8>([&](auto i) { __stcs(quads + 32 * i, in_order[36 * i]); });
        } else {
            const uint4* const quads = reinterpret_cast<const uint4*>(source) + lane;
            unrolled<8>([&](auto i) { set_quad(i, read<true>(quads + 32 * i)); });
            unrolled<8>([&](auto i) { in_order[36 * i] = quad(i); });
            __syncwarp();
            unrolled<8>([&](auto i) { set_quad(i, row[i]); });
            last.transform(x);
            unrolled<8>([&](auto i) { row[i] = quad(i); });
            __syncwarp();
            unrolled<32>([&](auto i) { x[i] = words[36 * i + lane]; });
            own.transform_run(x, lane);
            unrolled<32>([&](auto i) { store(target + lane + 32 * i, x[i]); });
        }
    }

    // The tile's runs are those whose results are neighbours in natural order. For the last node,
    // neighbouring threads take different runs.
    INLINE void runs_across(const Columns& from, const Columns& to) {
        constexpr u32 RUN_WORDS = 1024 + 4;
        const u32 log_runs = job.log_rows - RUN_BITS;
        const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        const u32 run = reverse_bits(16 * tile + warp, log_runs);
        const u32* const source = start(from) + 1024 * run;
        unrolled<32>([&](auto i) { x[i] = read<false>(source + lane + 32 * i); });
        node(NodeTable::RUNS + run * NodeTable::RUN).transform_run(x, lane);
        unrolled<32>(
            [&](auto i) { shared_memory<u32>()[warp * RUN_WORDS + 32 * i + lane] = x[i]; });
        __syncthreads();
        // The run has been read for the last time, so L2 need not write its lines to memory.
        if (from.address % 128 == 0) {
            asm volatile("discard.global.L2 [%0], 128;" ::"l"(source + 32 * lane) : "memory");
        }

        const u32 word = threadIdx.x % 16, group = threadIdx.x / 16;
        const uint4* const row = shared_memory<uint4>() + word * (RUN_WORDS / 4) + 8 * group;
        unrolled<8>([&](auto i) { set_quad(i, row[i]); });
        node(NodeTable::LAST + group, 32).transform(x);
        u32* target = start(to) + 16 * tile + word + (reverse_bits(group, 5) << log_runs);
        unrolled<32>([&](auto i) {
            __stcs(target, F::canonical(x[Constant<reversed(i, 5)>{}]));
            target += 32 << log_runs;
        });
    }
};

template <class F, Walk WALK>
INLINE void pair(const PassPair& job) {
    u32& drawn = shared_memory<u32>()[PAIR_SHARED_BYTES / 4 - 1];
    follow_previous_kernel();
    if (threadIdx.x == 32) drawn = atomicAdd(reinterpret_cast<u32*>(job.counters), 1);
    __syncthreads();
    const u32 ticket = drawn;
    // Of the tickets 2n and 2n + 1, one is for each pass. This order gives each SM tiles of both.
    const bool is_second = (ticket ^ ticket >> 1 ^ ticket >> 7) & 1;
    const u32 number = ticket / 2 - (is_second ? job.lag : 0);
    if (number >= job.tiles) return;
    PairTile<F, WALK> tile(job, number);
    is_second ? tile.second_pass() : tile.first_pass();
}

}  // namespace provium::ntt

#define PROVIUM_NTT_PAIR(F, name, WALK)                                         \
    extern "C" __global__ void __launch_bounds__(provium::ntt::PAIR_THREADS, 2) \
        name##_pair(const __grid_constant__ provium::ntt::PassPair job) {       \
        provium::ntt::pair<F, provium::ntt::WALK>(job);                         \
    }

#define PROVIUM_NTT_PAIRS(F, field)                               \
    PROVIUM_NTT_PAIR(F, field##_down, DOWN)                       \
    PROVIUM_NTT_PAIR(F, field##_up, UP)                           \
    PROVIUM_NTT_PAIR(F, field##_across, ACROSS)                   \
    extern "C" __global__ void field##_node_table(                \
        const __grid_constant__ provium::ntt::NodeTableJob job) { \
        provium::ntt::node_table<F>(job);                         \
    }
