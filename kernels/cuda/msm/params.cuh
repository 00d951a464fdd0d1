// The arguments of the MSM's kernels. src/msm.rs has the same layouts and describes each field.
#pragma once

#include "base/matrices.cuh"
#include "base/memory.cuh"
#include "field/limbs.cuh"

namespace provium::msm {

constexpr u32 SORT_THREADS = 512;
constexpr int ENTRIES_PER_THREAD = 16;
constexpr u32 TILE = SORT_THREADS * ENTRIES_PER_THREAD;
constexpr u32 MAX_SLOTS = 4096;
constexpr u32 POINT_THREADS = 128;
constexpr u32 MIN_RUN = 4;
constexpr int MAX_COPIES = 16;

// A digit that is not zero: the point of the table to add to a bucket, or to subtract from it.
struct Entry {
    static constexpr u32 NO_BUCKET = ~0u, NEGATED = 1u << 31;
    // With the bucket: the entry only pads it.
    static constexpr u32 EMPTY = 1u << 31;

    u32 bucket;
    u32 point;

    INLINE bool is_empty() const { return bucket & EMPTY; }

    INLINE u32 home() const { return bucket & ~EMPTY; }
};

struct Sum {
    u32 bias[8];
    u64 scalars, infinity_flags, table;
    u64 by_bin, by_bucket, bin_ends, bin_tiles, padded_bins, bucket_ends;
    u64 buckets, spills, bits, halved_points, halved_entries;
    u32 len, copy_stride;
    u32 windows, sets, width, last_width;
    u32 bins, log_bin_buckets;
    u32 runs, step;
    u32 padding, halvings;

    INLINE u32 padded(u32 entries) const { return (entries + padding) & ~padding; }
};

struct Table {
    u64 points, infinity_flags;
    u32 len, copies, shift;
};

// Element `index` of an array in global memory.
template <class T>
INLINE T get(u64 array, u64 index) {
    return load_data<T>(array + index * sizeof(T));
}

template <class T>
INLINE void put(u64 array, u64 index, const T& value) {
    store_data(array + index * sizeof(T), value);
}

// Where item `index` starts, given where each item ends.
INLINE u32 start_of(u64 ends, u32 index) {
    return index == 0 ? 0 : get<u32>(ends, index - 1);
}

// Where the entries of the first `buckets` buckets end.
INLINE u32 entries_of(const Sum& sum, u32 buckets) {
    return sum.padded(start_of(sum.bucket_ends, buckets)) >> sum.halvings;
}

INLINE u32 all_entries(const Sum& sum) {
    return entries_of(sum, sum.bins << sum.log_bin_buckets);
}

}  // namespace provium::msm
