// A counting sort of an MSM's digits by bucket, in two levels: into bins of consecutive buckets,
// and then within each bin. Each level counts, lays out and scatters. Blocks take tiles of equal
// size whatever the digits are, so skewed scalars load them evenly. The order within a bucket
// varies from run to run.
//
// Scattered writes take the time, so each level tells as few slots apart as it can: a tile of the
// first has the digits of one window, which all lie in one set of buckets.
//
// Launch: blocks of SORT_THREADS, with the shared memory that tiles.cuh describes.
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"
#include "msm/digits.cuh"
#include "msm/tiles.cuh"

namespace provium::msm {

INLINE auto histogram_of_buckets(const Sum& sum) {
    const u32 slots = 1 << sum.log_bin_buckets;
    return Histogram(slots, [=](u32 bucket) { return bucket & (slots - 1); });
}

// The biased scalars wait where the sorted entries will be.
INLINE u64 limbs(const Sum& sum, u32 limb) {
    return sum.by_bucket + 4 * u64{limb} * sum.len;
}

// Any number of blocks.
template <class F>
INLINE void count_bins(const Sum& sum) {
    follow_previous_kernel();
    const Histogram histogram(sum.bins, [&](u32 bucket) { return bucket >> sum.log_bin_buckets; });
    for (u32 index = blockIdx.x * SORT_THREADS + threadIdx.x; index < sum.len;
         index += gridDim.x * SORT_THREADS) {
        Limbs256 rest = biased_scalar<F>(sum, index);
        unrolled<8>([&](auto j) { put(limbs(sum, j), index, rest.limb[j]); });
        for (Window window(sum, 0, 0);; window = window.next(sum)) {
            histogram.count(window.entry(sum, index, rest.limb[0]));
            if (window.is_last) break;
            unrolled<8>([&](auto j) {
                const u32 above = j < 7 ? rest.limb[(j + 1) % 8] : sign_of(rest.limb[7]);
                rest.limb[j] = __funnelshift_r(rest.limb[j], above, window.width);
            });
        }
    }
    histogram.publish(sum.bin_ends);
}

// The bin that has the block's tile, which exists.
INLINE u32 bin_of_tile(const Sum& sum) {
    const u32 share = (sum.bins + SORT_THREADS - 1) / SORT_THREADS;
    const auto count_earlier = [&](u32 bin) {
        return __syncthreads_count(bin < sum.bins && get<u32>(sum.bin_tiles, bin) <= blockIdx.x);
    };
    const u32 first = share * count_earlier(share * threadIdx.x + share - 1);
    return share == 1 ? first : first + count_earlier(first + threadIdx.x);
}

// Loads the block's tile, which lies within one bin, and gives the address of the cursors of that
// bin's buckets. It gives 0 to a block that is beyond the last tile.
INLINE u64 load_tile(const Sum& sum, Entries& entries) {
    follow_previous_kernel();
    if (blockIdx.x >= get<u32>(sum.bin_tiles, sum.bins - 1)) return 0;
    const u32 bin = bin_of_tile(sum);
    const u32 tile = blockIdx.x - start_of(sum.bin_tiles, bin);
    const u32 start = start_of(sum.bin_ends, bin) + tile * TILE;
    const u32 end = get<u32>(sum.bin_ends, bin);
    unrolled<ENTRIES_PER_THREAD>([&](auto i) {
        const u32 index = start + i * SORT_THREADS + threadIdx.x;
        entries[i] = index < end ? get<Entry>(sum.by_bin, index) : Entry{Entry::NO_BUCKET, 0};
    });
    return sum.bucket_ends + (4 * u64{bin} << sum.log_bin_buckets);
}

// Lays out the buckets of the block's bin, each padded.
template <class Place>
INLINE u32 lay_out_buckets(const Sum& sum, Place place) {
    const u32 first = blockIdx.x << sum.log_bin_buckets;
    return lay_out(
        1 << sum.log_bin_buckets,
        [&](u32 slot) { return sum.padded(get<u32>(sum.bucket_ends, first + slot)); },
        [&](u32 slot, u32 start, u32 padded) { place(first + slot, start, padded); });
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
    lay_out(
        sum.bins, [&](u32 bin) { return get<u32>(sum.bin_ends, bin); },
        [&](u32 bin, u32 start, u32) { put(sum.bin_ends, bin, start); });
}

// A block for each window of every TILE scalars.
PROVIUM_MSM_SORT_KERNEL(msm_scatter_bins) {
    follow_previous_kernel();
    const u32 number = blockIdx.x % sum.windows;
    const Window window(sum, number / sum.sets, number % sum.sets);
    const u32 limb = window.first_bit(sum) / 32, shift = window.first_bit(sum) % 32;
    const bool spans_limbs = limb < 7 && (window.is_last || shift + window.width > 32);
    const u32 first = blockIdx.x / sum.windows * TILE + threadIdx.x;
    u32 low[ENTRIES_PER_THREAD], high[ENTRIES_PER_THREAD] = {};
    unrolled<ENTRIES_PER_THREAD>([&](auto i) {
        const u32 index = min(first + i * SORT_THREADS, sum.len - 1);
        low[i] = get<u32>(limbs(sum, limb), index);
        if (spans_limbs) high[i] = get<u32>(limbs(sum, limb + 1), index);
    });
    const u32 slots = 1 << (sum.width - 1 - sum.log_bin_buckets);
    const Histogram histogram(
        slots, [&](u32 bucket) { return bucket >> sum.log_bin_buckets & (slots - 1); });
    Entries entries;
    unrolled<ENTRIES_PER_THREAD>([&](auto i) {
        const u32 index = first + i * SORT_THREADS;
        const u32 bits = __funnelshift_r(low[i], spans_limbs ? high[i] : sign_of(low[i]), shift);
        entries[i] = index < sum.len ? window.entry(sum, index, bits) : Entry{Entry::NO_BUCKET, 0};
    });
    histogram.scatter(entries, sum.bin_ends + 4 * window.set * slots, sum.by_bin);
}

// At least a block for each tile.
PROVIUM_MSM_SORT_KERNEL(msm_count_buckets) {
    Entries entries;
    if (const u64 counts = load_tile(sum, entries)) {
        const auto histogram = histogram_of_buckets(sum);
        unrolled<ENTRIES_PER_THREAD>([&](auto i) { histogram.count(entries[i]); });
        histogram.publish(counts);
    }
}

// A block for each bin, if there is padding.
PROVIUM_MSM_SORT_KERNEL(msm_pad_bins) {
    follow_previous_kernel();
    const u32 total = lay_out_buckets(sum, [](u32, u32, u32) {});
    if (threadIdx.x == 0) put(sum.padded_bins, blockIdx.x, total);
}

// A block for each bin. It turns counts into starts, and writes the padding.
PROVIUM_MSM_SORT_KERNEL(msm_lay_out_buckets) {
    follow_previous_kernel();
    const auto padded_bin = [&](u32 bin) { return get<u32>(sum.padded_bins, bin); };
    const u32 first = sum.padding == 0 ? start_of(sum.bin_ends, blockIdx.x)
                                       : lay_out(blockIdx.x, padded_bin, [](u32, u32, u32) {});
    lay_out_buckets(sum, [&](u32 bucket, u32 start, u32 padded) {
        for (u32 place = get<u32>(sum.bucket_ends, bucket); place < padded; place++) {
            put(sum.by_bucket, first + start + place, uint2{bucket | Entry::EMPTY, 0});
        }
        put(sum.bucket_ends, bucket, first + start);
    });
}

// At least a block for each tile.
PROVIUM_MSM_SORT_KERNEL(msm_scatter_buckets) {
    Entries entries;
    if (const u64 cursors = load_tile(sum, entries)) {
        histogram_of_buckets(sum).scatter(entries, cursors, sum.by_bucket);
    }
}

}  // namespace provium::msm
