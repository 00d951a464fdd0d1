// Prefix scans by reduce-then-scan, over a commutative monoid M, which gives `Value`, `identity()`
// and `combine(a, b)`.
//
// A warp owns a tile of 32 * `run` consecutive values. `totals` combines each tile, the host scans
// those totals with the same two kernels, and `prefixes` goes through each tile again from there.
// No warp waits for another, and the longest chain is 2 * `run` + 6 steps for each level.
//
// Narrow values are cheap to combine, so a warp takes them 32 at a time, as they lie in memory.
// Wide values are expensive, so a lane takes `run` consecutive ones, and only lanes' totals cross.
//
// Launch: blocks of THREADS, with a warp for each tile, and no shared memory.
#pragma once

#include "base/base.cuh"

namespace provium::scan {

// kernels/src/scan.rs mirrors this and documents each field.
struct Level {
    u64 source;
    u64 target;
    u64 tiles;
    u64 lanes;
    u64 len;
    u32 run;
    u32 is_exclusive;
};
static_assert(sizeof(Level) == 48);

constexpr u32 THREADS = 128;

template <class Value>
constexpr bool IS_WIDE = sizeof(Value) > 8;

template <class Value>
INLINE Value& element(u64 array, u64 index) {
    Value* const address = reinterpret_cast<Value*>(array) + index;
    __builtin_assume(__isGlobal(address));
    return *address;
}

// The `value` of lane `from`, modulo 32.
template <class Value>
INLINE Value from_lane(Value value, u32 from) {
    u32 words[sizeof(Value) / 4];
    memcpy(words, &value, sizeof(Value));
    unrolled<sizeof(Value) / 4>([&](int i) { words[i] = __shfl_sync(ALL_LANES, words[i], from); });
    memcpy(&value, words, sizeof(Value));
    return value;
}

// The inclusive scan of the warp's values, by Kogge and Stone's method.
template <class M, class Value>
INLINE Value across_lanes(Value value, u32 lane) {
#pragma unroll(IS_WIDE<Value> ? 1 : 5)
    for (u32 step = 0; step < 5; ++step) {
        const Value before = from_lane(value, lane - (1 << step));
        if (lane >> step != 0) value = M::combine(before, value);
    }
    return value;
}

// A thread's share of its warp's tile: `count` values, `STRIDE` apart, from `first` on.
template <class Value>
struct Share {
    static constexpr u32 STRIDE = IS_WIDE<Value> ? 1 : 32;

    u64 thread;
    u64 tile;
    u64 first;
    u32 lane;
    u32 count;
    bool has_tile;

    INLINE explicit Share(const Level& level) {
        thread = u64{blockIdx.x} * THREADS + threadIdx.x;
        tile = thread / 32;
        lane = threadIdx.x % 32;
        const u64 start = tile * 32 * level.run;
        has_tile = start < level.len;
        first = start + (IS_WIDE<Value> ? lane * level.run : lane);
        const u64 left = first < level.len ? (level.len - first + STRIDE - 1) / STRIDE : 0;
        count = min(left, u64{level.run});
    }

    INLINE Value& at(u64 array, u32 i) const { return element<Value>(array, first + i * STRIDE); }
};

// Writes each tile's total to `tiles`, and for wide values the lanes' inclusive scan to `lanes`.
template <class M, class Value = typename M::Value>
INLINE void totals(const Level& level) {
    const Share<Value> share(level);
    if (!share.has_tile) return;
    Value total = M::identity();
#pragma unroll(IS_WIDE<Value> ? 1 : 8)
    for (u32 i = 0; i < share.count; ++i) {
        const Value value = share.at(level.source, i);
        total = M::combine(total, value);
    }
    total = across_lanes<M>(total, share.lane);
    if constexpr (IS_WIDE<Value>) element<Value>(level.lanes, share.thread) = total;
    if (share.lane == 31) element<Value>(level.tiles, share.tile) = total;
}

// Writes the scan, given the inclusive scan of the tiles' totals. The first tile reads none of it.
template <class M, class Value = typename M::Value>
INLINE void prefixes(const Level& level) {
    const Share<Value> share(level);
    if (!share.has_tile) return;
    Value carry = M::identity();
    if (share.tile > 0) carry = element<Value>(level.tiles, share.tile - 1);
    if constexpr (IS_WIDE<Value>) {
        // Step -1 takes in the lanes before this one, so that `combine` is compiled once.
#pragma unroll 1
        for (i32 i = -1; i < static_cast<i32>(share.count); ++i) {
            Value value = M::identity();
            if (i >= 0) {
                value = share.at(level.source, i);
            } else if (share.lane > 0) {
                value = element<Value>(level.lanes, share.thread - 1);
            }
            if (i >= 0 && level.is_exclusive) share.at(level.target, i) = carry;
            carry = M::combine(carry, value);
            if (i >= 0 && !level.is_exclusive) share.at(level.target, i) = carry;
        }
    } else {
        // The loads of a batch are in flight together, although the target may be the source.
        constexpr int BATCH = 8;
        for (u32 row = 0; row < level.run; row += BATCH) {
            Value values[BATCH];
            unrolled<BATCH>([&](int i) {
                values[i] = row + i < share.count ? share.at(level.source, row + i) : M::identity();
            });
            unrolled<BATCH>([&](int i) {
                const Value after = M::combine(carry, across_lanes<M>(values[i], share.lane));
                const Value neighbour = from_lane(after, share.lane - 1);
                const Value before = share.lane == 0 ? carry : neighbour;
                if (row + i < share.count) {
                    share.at(level.target, row + i) = level.is_exclusive ? before : after;
                }
                carry = from_lane(after, 31);
            });
        }
    }
}

}  // namespace provium::scan

#define PROVIUM_SCAN_KERNEL(name, M, stage)                                  \
    extern "C" __global__ void __launch_bounds__(provium::scan::THREADS, 4)  \
        name##_##stage(const __grid_constant__ provium::scan::Level level) { \
        provium::scan::stage<M>(level);                                      \
    }

// Defines `name_totals` and `name_prefixes`.
#define PROVIUM_SCAN(name, M)            \
    PROVIUM_SCAN_KERNEL(name, M, totals) \
    PROVIUM_SCAN_KERNEL(name, M, prefixes)
