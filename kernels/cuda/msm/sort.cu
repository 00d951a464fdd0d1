// A counting sort of an MSM's digits by bucket, in two levels: into bins of consecutive buckets,
// and then within each bin. Each level counts, lays out and scatters. Blocks take tiles of equal
// size whatever the digits are, so skewed scalars load them evenly. The order within a bucket
// varies from run to run.
//
// Launch: blocks of SORT_THREADS, with the shared memory that tiles.cuh describes.
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"
#include "msm/digits.cuh"

namespace provium::msm {

INLINE auto histogram_of_bins(const Sum& sum) {
    return Histogram(sum.bins, [&](u32 bucket) { return bucket >> sum.log_bin_buckets; });
}

INLINE auto histogram_of_buckets(const Sum& sum) {
    const u32 slots = 1 << sum.log_bin_buckets;
    return Histogram(slots, [=](u32 bucket) { return bucket & (slots - 1); });
}

// Any number of blocks in x, and one in y for every ENTRIES_PER_THREAD windows.
template <class F>
INLINE void count_bins(const Sum& sum) {
    follow_previous_kernel();
    const auto histogram = histogram_of_bins(sum);
    for (u32 index = blockIdx.x * SORT_THREADS + threadIdx.x; index < sum.len;
         index += gridDim.x * SORT_THREADS) {
        Entries entries;
        cut_scalar<F>(sum, index, blockIdx.y * ENTRIES_PER_THREAD, entries);
        histogram.count(entries);
    }
    histogram.publish(sum.bin_ends);
}

// The same, but with a thread in x for each scalar.
template <class F>
INLINE void scatter_bins(const Sum& sum) {
    follow_previous_kernel();
    const auto histogram = histogram_of_bins(sum);
    Entries entries;
    const u32 index = blockIdx.x * SORT_THREADS + threadIdx.x;
    cut_scalar<F>(sum, index, blockIdx.y * ENTRIES_PER_THREAD, entries);
    histogram.scatter(entries, sum.bin_ends, sum.by_bin);
}

// Loads the block's tile, which lies within one bin, and gives the address of the cursors of that
// bin's buckets. It gives 0 to a block that is beyond the last tile.
INLINE u64 load_tile(const Sum& sum, Entries& entries) {
    follow_previous_kernel();
    if (blockIdx.x >= get<u32>(sum.bin_tiles, sum.bins - 1)) return 0;
    // The words are beyond those of the warps' sums.
    uint4& found = shared_memory<uint4>()[7];
    for (u32 bin = threadIdx.x; bin < sum.bins; bin += SORT_THREADS) {
        const u32 first = start_of(sum.bin_tiles, bin);
        const u32 last = get<u32>(sum.bin_tiles, bin);
        const u32 start = start_of(sum.bin_ends, bin);
        const u32 end = get<u32>(sum.bin_ends, bin);
        if (blockIdx.x - first < last - first) {
            found = {bin, start + (blockIdx.x - first) * TILE, end, 0};
        }
    }
    __syncthreads();
    const u32 bin = found.x;
    const u32 start = found.y;
    const u32 end = found.z;
    unrolled<ENTRIES_PER_THREAD>([&](auto i) {
        const u32 index = start + i * SORT_THREADS + threadIdx.x;
        entries[i] = index < end ? get<Entry>(sum.by_bin, index) : Entry{Entry::NO_BUCKET, 0};
    });
    return sum.bucket_ends + (4 * u64{bin} << sum.log_bin_buckets);
}

// Turns the counts at `cursors` into starts, from `first` on.
INLINE void counts_to_starts(u64 cursors, u32 slots, u32 first) {
    lay_out(
        slots, [&](u32 slot) { return get<u32>(cursors, slot); },
        [&](u32 slot, u32 start, u32) { put(cursors, slot, first + start); });
}

#define PROVIUM_MSM_SORT_KERNEL(name)                             \
    extern "C" __global__ void __launch_bounds__(SORT_THREADS, 2) \
        name(const __grid_constant__ Sum sum)

PROVIUM_MSM_SORT_KERNEL(bn254_count_bins) {
    count_bins<Bn254Fr>(sum);
}

PROVIUM_MSM_SORT_KERNEL(bls12_381_count_bins) {
    count_bins<Bls12_381Fr>(sum);
}

// One block.
PROVIUM_MSM_SORT_KERNEL(msm_lay_out_bins) {
    follow_previous_kernel();
    lay_out(
        sum.bins, [&](u32 bin) { return (get<u32>(sum.bin_ends, bin) + TILE - 1) / TILE; },
        [&](u32 bin, u32 start, u32 tiles) { put(sum.bin_tiles, bin, start + tiles); });
    counts_to_starts(sum.bin_ends, sum.bins, 0);
}

PROVIUM_MSM_SORT_KERNEL(bn254_scatter_bins) {
    scatter_bins<Bn254Fr>(sum);
}

PROVIUM_MSM_SORT_KERNEL(bls12_381_scatter_bins) {
    scatter_bins<Bls12_381Fr>(sum);
}

// At least a block for each tile.
PROVIUM_MSM_SORT_KERNEL(msm_count_buckets) {
    Entries entries;
    if (const u64 counts = load_tile(sum, entries)) {
        const auto histogram = histogram_of_buckets(sum);
        histogram.count(entries);
        histogram.publish(counts);
    }
}

// A block for each bin.
PROVIUM_MSM_SORT_KERNEL(msm_lay_out_buckets) {
    follow_previous_kernel();
    counts_to_starts(sum.bucket_ends + (4 * u64{blockIdx.x} << sum.log_bin_buckets),
                     1 << sum.log_bin_buckets, start_of(sum.bin_ends, blockIdx.x));
}

// At least a block for each tile.
PROVIUM_MSM_SORT_KERNEL(msm_scatter_buckets) {
    Entries entries;
    if (const u64 cursors = load_tile(sum, entries)) {
        histogram_of_buckets(sum).scatter(entries, cursors, sum.by_bucket);
    }
}

}  // namespace provium::msm
