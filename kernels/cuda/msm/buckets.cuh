// Sums the sorted entries into buckets, and the buckets into one point for each bit of a scalar.
// Blocks have POINT_THREADS threads and no shared memory.
//
// The entries are cut into runs of equal length, whichever buckets they fall in, so every thread
// has the same work. The part of a bucket that continues from an earlier run is that run's *spill*.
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
        : entries(get<u32>(sum.bin_ends, sum.bins - 1)),
          length(max((entries + sum.runs - 1) / sum.runs, MIN_RUN)) {}
};

// A thread for each run. The buckets start at infinity.
template <class F>
INLINE void accumulate(const Sum& sum) {
    follow_previous_kernel();
    const Runs runs(sum);
    const u32 start = thread_index() * runs.length, end = min(start + runs.length, runs.entries);
    if (start >= end) return;
    const auto point_at = [&](Entry entry) {
        return sum.table + u64{entry.point & ~Entry::NEGATED} * sizeof(Affine<F>);
    };
    const auto bucket_at = [&](Entry entry) {
        return sum.buckets + u64{entry.bucket} * sizeof(Xyzz<F>);
    };
    Entry next = get<Entry>(sum.by_bucket, start);
    const bool spills = start > 0 && get<Entry>(sum.by_bucket, start - 1).bucket == next.bucket;
    u64 target = spills ? sum.spills + u64{thread_index()} * sizeof(Xyzz<F>) : bucket_at(next);
    Xyzz<F> total{};
    for (u32 index = start + 1; index <= end; index++) {
        const Entry entry = next;
        auto point = load_data<Affine<F>>(point_at(entry));
        next.bucket = Entry::NO_BUCKET;
        if (index < end) next = get<Entry>(sum.by_bucket, index);
        if (entry.point & Entry::NEGATED) point.y = F::negated(point.y);
        total.add(point);
        if (next.bucket != entry.bucket) {
            store_data(target, total);
            target = bucket_at(next);
            total.zz = {};
        }
    }
}

// points[target] += the `count` points that lie `stride` apart in `others`, from `first` on.
template <class F>
INLINE void add_points(u64 points, u32 target, u64 others, u32 first, u32 stride, u32 count) {
    auto total = get<Xyzz<F>>(points, target);
#pragma unroll 1
    for (u32 i = 0; i < count; i++) total.add(get<Xyzz<F>>(others, first + i * stride));
    put(points, target, total.canonical());
}

// A thread for each run. A bucket's spills are summed as a tree: launches with the steps 1,
// FOLD_RADIX, FOLD_RADIX^2 and so on leave their sum in the first, which step 0 adds to the bucket.
template <class F>
INLINE void fold(const Sum& sum) {
    follow_previous_kernel();
    const Runs runs(sum);
    const u32 run = thread_index();
    if (run * runs.length >= runs.entries) return;
    const u32 bucket = get<Entry>(sum.by_bucket, run * runs.length).bucket;
    const u32 first = start_of(sum.bucket_ends, bucket) / runs.length + 1;
    const u32 last = (get<u32>(sum.bucket_ends, bucket) - 1) / runs.length;
    if (run < first || ((run - first) & (sum.step * FOLD_RADIX - 1)) != 0) return;
    const bool is_last = sum.step == 0;
    const u32 count = is_last ? 1 : min((last - run) / sum.step, FOLD_RADIX - 1);
    if (count == 0) return;
    add_points<F>(is_last ? sum.buckets : sum.spills, is_last ? bucket : run, sum.spills,
                  run + sum.step, sum.step, count);
}

// Where a group of buckets keeps its sums: that of them all, then one for each bit of the index.
INLINE u32 place_in_group(u32 which) {
    return (1u << which) >> 1;
}

// Merges neighbouring groups of 2^step buckets, with a thread for each of their step + 1 sums. The
// upper group's total is already where the sum for the new bit belongs. All steps together take two
// additions a bucket, like a running sum, but only one addition follows another in each step.
template <class F>
INLINE void merge(const Sum& sum) {
    follow_previous_kernel();
    const u32 pair = thread_index() / (sum.step + 1), which = thread_index() % (sum.step + 1);
    if (pair >= sum.sets << (sum.width - 2 - sum.step)) return;
    const u32 target = (2 * pair << sum.step) + place_in_group(which);
    add_points<F>(sum.buckets, target, sum.buckets, target + (1 << sum.step), 0, 1);
}

// A thread for each bit of each set. Bucket b counts b + 1 times, so the lowest bit takes the
// set's total too.
template <class F>
INLINE void collect(const Sum& sum) {
    follow_previous_kernel();
    const u32 set = thread_index() / sum.width, bit = thread_index() % sum.width;
    if (set >= sum.sets || bit == sum.width - 1) return;
    const u32 first = (set << (sum.width - 1)) + (bit == 0 ? 0 : place_in_group(bit + 1));
    add_points<F>(sum.bits, thread_index(), sum.buckets, first, 1, bit == 0 ? 2 : 1);
}

}  // namespace provium::msm
