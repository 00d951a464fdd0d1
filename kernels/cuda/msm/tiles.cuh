// A block's share of a counting sort. It has SORT_THREADS threads with ENTRIES_PER_THREAD entries
// each, and sorts them into `slots` slots by slot_of(bucket).
//
// Shared memory: 32 words for scans, two words for each slot and, to scatter, TILE entries.
#pragma once

#include "msm/params.cuh"

namespace provium::msm {

using Entries = Entry[ENTRIES_PER_THREAD];

INLINE u32 add_to_global(u64 array, u32 index, u32 amount) {
    u32 before;
    asm volatile("atom.global.add.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(array + 4 * u64{index}), "r"(amount)
                 : "memory");
    return before;
}

// The sum of `value` over the block's earlier threads. `total` is that over all of them.
INLINE u32 sum_before(u32 value, u32& total) {
    u32* warp_sums = shared_memory<u32>();
    const u32 lane = threadIdx.x % 32;
    const u32 warp = threadIdx.x / 32;
    u32 through = value;
    unrolled<5>([&](auto step) {
        const u32 earlier = __shfl_up_sync(~0u, through, 1 << step);
        if (lane >= 1 << step) through += earlier;
    });
    __syncthreads();
    if (lane == 31) warp_sums[warp] = through;
    __syncthreads();
    const u32 warp_sum = lane < SORT_THREADS / 32 ? warp_sums[lane] : 0;
    total = __reduce_add_sync(~0u, warp_sum);
    return __reduce_add_sync(~0u, lane < warp ? warp_sum : 0) + through - value;
}

// Calls place(slot, start, count) for each slot, where the counts lie one after another, and
// returns their sum. It asks for each count twice.
template <class Count, class Place>
INLINE u32 lay_out(u32 slots, Count count_of, Place place) {
    u32 sum = 0;
    u32 total;
    const u32 share = (slots + SORT_THREADS - 1) / SORT_THREADS;
    const u32 first = threadIdx.x * share;
    const u32 end = min(first + share, slots);
    for (u32 slot = first; slot < end; slot++) sum += count_of(slot);
    u32 start = sum_before(sum, total);
    for (u32 slot = first; slot < end; slot++) {
        const u32 count = count_of(slot);
        place(slot, start, count);
        start += count;
    }
    return total;
}

template <class SlotOf>
struct Histogram {
    u32 slots;
    SlotOf slot_of;

    INLINE Histogram(u32 slots, SlotOf slot_of) : slots(slots), slot_of(slot_of) {
        for (u32 slot = threadIdx.x; slot < slots; slot += SORT_THREADS) counts()[slot] = 0;
        __syncthreads();
    }

    INLINE u32* counts() const { return shared_memory<u32>() + 32; }

    INLINE void count(const Entry& entry) const {
        if (entry.bucket != Entry::NO_BUCKET) atomicAdd(&counts()[slot_of(entry.bucket)], 1);
    }

    // Adds the counts to the words at `totals`.
    INLINE void publish(u64 totals) const {
        __syncthreads();
        for (u32 slot = threadIdx.x; slot < slots; slot += SORT_THREADS) {
            if (counts()[slot] != 0) add_to_global(totals, slot, counts()[slot]);
        }
    }

    // Writes the entries to `sorted` at their slots' `cursors`, which it advances. They are first
    // sorted in shared memory, so that neighbouring threads write neighbouring entries.
    INLINE void scatter(const Entries& entries, u64 cursors, u64 sorted) const {
        u32* const starts = counts();
        u32* const offsets = starts + slots;
        uint2* const staged = reinterpret_cast<uint2*>(offsets + slots);
        // Each entry's place among those of its slot, two to a word.
        u32 ranks[ENTRIES_PER_THREAD / 2] = {};
        unrolled<ENTRIES_PER_THREAD>([&](auto i) {
            const u32 bucket = entries[i].bucket;
            if (bucket == Entry::NO_BUCKET) return;
            ranks[i / 2] += atomicAdd(&counts()[slot_of(bucket)], 1) << 16 * (i % 2);
        });
        __syncthreads();
        // The cursors' answers are not needed until the entries are staged.
        u32 reserved[MAX_SLOTS / SORT_THREADS];
        const auto for_own_slots = [&](auto body) {
            unrolled<MAX_SLOTS / SORT_THREADS>([&](auto i) {
                const u32 slot = i * SORT_THREADS + threadIdx.x;
                if (slot < slots) body(slot, reserved[i]);
            });
        };
        for_own_slots([&](u32 slot, u32& place) {
            place = counts()[slot] == 0 ? 0 : add_to_global(cursors, slot, counts()[slot]);
        });
        const u32 total = lay_out(
            slots, [&](u32 slot) { return counts()[slot]; },
            [&](u32 slot, u32 start, u32) { starts[slot] = start; });
        __syncthreads();
        unrolled<ENTRIES_PER_THREAD>([&](auto i) {
            const auto [bucket, point] = entries[i];
            if (bucket == Entry::NO_BUCKET) return;
            staged[starts[slot_of(bucket)] + (ranks[i / 2] >> 16 * (i % 2) & 0xffff)] = {bucket,
                                                                                         point};
        });
        for_own_slots([&](u32 slot, u32 place) { offsets[slot] = place - starts[slot]; });
        __syncthreads();
#pragma unroll 4
        for (u32 place = threadIdx.x; place < total; place += SORT_THREADS) {
            const uint2 entry = staged[place];
            put(sorted, offsets[slot_of(entry.x)] + place, entry);
        }
    }
};

}  // namespace provium::msm
