// Pippenger's bucket method: sums the sorted entries into buckets, and reduces the buckets to one
// point for each bit of a scalar.
//
// The entries are cut into runs of equal length, whichever buckets they fall in, so every thread
// has the same work. The part of a bucket that continues from an earlier run is that run's *spill*.
//
// A point of the group whose x is 0 is at infinity, since any other would have order 3.
//
// Layout: the table has affine points. Buckets, spills and bits are arrays of XYZZ points.
// Launch: blocks of POINT_THREADS, with no shared memory but that of field/tensor.cuh.
#pragma once

#include "curve/points.cuh"
#include "msm/params.cuh"

namespace provium::msm {

using curve::Affine;
using curve::Xyzz;

INLINE u32 thread_index() {
    return blockIdx.x * POINT_THREADS + threadIdx.x;
}

struct Runs {
    u32 entries, length;

    INLINE explicit Runs(const Sum& sum)
        : entries(all_entries(sum)), length(max((entries + sum.runs - 1) / sum.runs, MIN_RUN)) {}
};

// A thread for each run. The buckets start at infinity. In a convergent field, lanes that are past
// the last entry go on with their warp, and store nothing.
template <class F>
INLINE void accumulate(const Sum& sum) {
    follow_previous_kernel();
    const Runs runs(sum);
    u32 index = thread_index() * runs.length;
    const u32 end = min(index + runs.length, runs.entries);
    const auto entry_at = [&](u32 index) {
        return index < end ? get<Entry>(sum.by_bucket, index) : Entry{Entry::NO_BUCKET, 0};
    };
    const auto point_at = [&](Entry entry) {
        return sum.table + u64{entry.point & ~Entry::NEGATED} * sizeof(Affine<F>);
    };
    Entry next = entry_at(index);
    bool spills = index > 0 && entry_at(index - 1).home() == next.home();
    Xyzz<F> total{};
#pragma unroll 1
    while (F::IS_CONVERGENT ? __any_sync(ALL_LANES, index < end) : index < end) {
        const Entry entry = next;
        auto point = load_data<Affine<F>>(point_at(entry));
        next = entry_at(++index);
        const bool adds_nothing = entry.is_empty() || F::is_zero(point.x);
        if (entry.point & Entry::NEGATED) point.y = F::negated(point.y);
        total.add(point, adds_nothing);
        if (next.home() != entry.home()) {
            put(spills ? sum.spills : sum.buckets, spills ? thread_index() : entry.home(), total);
            spills = false;
            total.zz = {};
        }
    }
}

// points[target] += the `count` points of `others` from `first` on.
template <class F>
INLINE void add_points(u64 points, u32 target, u64 others, u32 first, u32 count) {
    auto total = get<Xyzz<F>>(points, target);
#pragma unroll 1
    for (u32 i = 0; i < count; i++) total.add(get<Xyzz<F>>(others, first + i));
    put(points, target, total.canonical());
}

// A bucket and its spills are its parts 0, 1, 2 and so on, which are summed as a tree:
// the steps 1, 2, 4 and so on add each odd multiple of the step to the part a step before it.
// A thread looks at every step-th run, and so exactly one finds itself between those two parts.
template <class F>
INLINE void fold_step(const Sum& sum, u32 step) {
    const Runs runs(sum);
    const u64 run = u64{thread_index()} * step;
    if (run * runs.length >= runs.entries) return;
    const u32 bucket = get<Entry>(sum.by_bucket, run * runs.length).home();
    const u32 home = entries_of(sum, bucket) / runs.length;
    const u32 last = (entries_of(sum, bucket + 1) - 1) / runs.length;
    const u32 part = (u32(run) - home + step - 1) & ~(step - 1);
    if ((part & step) == 0 || home + part > last) return;
    const bool is_first = part == step;
    add_points<F>(is_first ? sum.buckets : sum.spills, is_first ? bucket : home + part - step,
                  sum.spills, home + part, 1);
}

// A launch of one block goes on to all the later steps.
template <class F>
INLINE void fold(const Sum& sum) {
    follow_previous_kernel();
#pragma unroll 1
    for (u32 step = sum.step;; step *= 2) {
        fold_step<F>(sum, step);
        if (gridDim.x > 1 || 2 * u64{step} >= sum.runs) return;
        __syncthreads();
    }
}

// Where a group of buckets keeps its sums: that of them all, then one for each bit of the index.
INLINE u32 place_in_group(u32 which) {
    return (1u << which) >> 1;
}

// Merges neighbouring groups of 2^step buckets, with a thread for each of their step + 1 sums. The
// upper group's total is already where the sum for the new bit belongs. All steps together take two
// additions a bucket, like a running sum, but only one addition follows another in each step.
// A launch of one block goes on to all the later steps.
template <class F>
INLINE void merge(const Sum& sum) {
    follow_previous_kernel();
#pragma unroll 1
    for (u32 step = sum.step;; ++step) {
        const u32 pair = thread_index() / (step + 1), which = thread_index() % (step + 1);
        const u32 target = (2 * pair << step) + place_in_group(which);
        if (pair < sum.sets << (sum.width - 2 - step)) {
            add_points<F>(sum.buckets, target, sum.buckets, target + (1 << step), 1);
        }
        if (gridDim.x > 1 || step == sum.width - 2) return;
        __syncthreads();
    }
}

// A thread for each bit of each set. Bucket b counts b + 1 times, so the lowest bit takes the
// set's total too.
template <class F>
INLINE void collect(const Sum& sum) {
    follow_previous_kernel();
    const u32 set = thread_index() / sum.width, bit = thread_index() % sum.width;
    if (set >= sum.sets || bit == sum.width - 1) return;
    const u32 first = (set << (sum.width - 1)) + (bit == 0 ? 0 : place_in_group(bit + 1));
    add_points<F>(sum.bits, thread_index(), sum.buckets, first, bit == 0 ? 2 : 1);
}

}  // namespace provium::msm
