// Batched affine additions, which halve the sorted entries before the buckets are summed.
//
// Each bucket has been padded to an even number of entries, so entries 2n and 2n + 1 are in the
// same one. Their sum is point n of the next table, and entry n of the next list. A thread takes
// many such *pairs*. On the way up it keeps the product of their lines' runs, on the way down it
// peels their inverses off that of the product (Montgomery's trick). That is 5 products and a
// square for each sum, where XYZZ coordinates take 8 and 2.
//
// Launch: any number of blocks of POINT_THREADS, with the shared memory of buckets.cuh.
#pragma once

#include "msm/buckets.cuh"

namespace provium::msm {

template <class F>
class Pair {
  public:
    using Value = typename F::Value;

    // Starts the loads of both x. A pair past the last is empty.
    INLINE Pair(const Sum& sum, uint4 entries)
        : entries{{entries.x, entries.y}, {entries.z, entries.w}} {
        unrolled<2>([&](auto i) { x[i] = coordinate(sum, i, 0); });
    }

    static INLINE uint4 entries_at(const Sum& sum, u32 index, u32 pairs) {
        constexpr u32 NONE = Entry::NO_BUCKET;
        return index < pairs ? get<uint4>(sum.by_bucket, index) : uint4{NONE, 0, NONE, 0};
    }

    INLINE u32 bucket() const { return entries[0].home(); }

    // The run of the line through both points, or 1 if their sum needs none.
    INLINE Value run(const Sum& sum) {
        if (F::is_zero(x[0])) {
            const Entry empty = {entries[0].bucket | Entry::EMPTY, 0};
            entries[0] = entries[1], entries[1] = empty;
            x[0] = x[1], x[1] = {};
        }
        kind = F::is_zero(x[1]) ? FIRST : CHORD;
        Value run = F::sub(x[1], x[0]);
        if (kind == CHORD && F::is_zero(run)) {
            const Value first = y(sum, 0);
            kind = F::is_zero(F::sub(y(sum, 1), first)) ? TANGENT : NOTHING;
            run = F::add(first, first);
        }
        return kind == CHORD || kind == TANGENT ? run : F::one();
    }

    INLINE Value y(const Sum& sum, int i) const { return signed_y(coordinate(sum, i, 1), i); }

    INLINE Value coordinate(const Sum& sum, int i, u32 which) const {
        const u64 point = entries[i].point & ~Entry::NEGATED;
        return entries[i].is_empty() ? Value{} : get<Value>(sum.table, 2 * point + which);
    }

    INLINE Value signed_y(const Value& y, int i) const {
        return entries[i].point & Entry::NEGATED ? F::sub({}, y) : y;
    }

    // Their sum, given both y and the inverse of the `run`.
    INLINE Affine<F> total(const Value& y0, const Value& y1, const Value& inverse) const {
        Value rise = F::sub(y1, y0);
        if (__any_sync(ALL_LANES, kind == TANGENT)) {
            const Value xx = F::square(x[0]);
            if (kind == TANGENT) rise = F::add(F::add(xx, xx), xx);
        }
        const Value both = F::add(x[0], x[1]);
        __syncwarp();
        const Value slope = F::mul(rise, inverse);
        const Value third = F::sub(F::square(slope), both);
        Affine<F> point{third, F::sub(F::mul(slope, F::sub(x[0], third)), y0)};
        if (kind == FIRST) point = {x[0], y0};
        if (kind == NOTHING) point.x = {};
        return point;
    }

  private:
    // What the sum is: a third point of a line, the first point, or infinity.
    enum Kind { CHORD, TANGENT, FIRST, NOTHING };

    Entry entries[2];
    Value x[2];
    Kind kind;
};

// A block's pairs are consecutive, and a thread's are POINT_THREADS apart. The running products
// wait where the sums will be.
template <class F>
INLINE void halve(const Sum& sum) {
    using Value = typename F::Value;
    follow_previous_kernel();
    const u32 pairs = all_entries(sum) / 2;
    const u32 share = (pairs + gridDim.x * POINT_THREADS - 1) / (gridDim.x * POINT_THREADS);
    const u32 start = blockIdx.x * POINT_THREADS * share;
    if (start >= pairs) return;
    const u32 count = min(share, (pairs - start + POINT_THREADS - 1) / POINT_THREADS);
    const auto index_of = [&](u32 turn) {
        return turn < count ? start + turn * POINT_THREADS + threadIdx.x : ~0u;
    };
    const auto entries_of = [&](u32 turn) {
        return Pair<F>::entries_at(sum, index_of(turn), pairs);
    };

    Value product = F::one();
    Pair<F> next(sum, entries_of(0));
    uint4 later = entries_of(1);
#pragma unroll 1
    for (u32 turn = 0; turn < count; turn++) {
        const Value run = next.run(sum);
        next = {sum, later};
        later = entries_of(turn + 2);
        if (index_of(turn) < pairs) put(sum.halved_points, 2 * u64{index_of(turn)}, product);
        __syncwarp();
        product = F::mul(product, run);
    }

    Value inverse = F::inverse(product);
    next = {sum, entries_of(count - 1)};
    later = entries_of(count - 2);
#pragma unroll 1
    for (u32 turn = count; turn-- > 0;) {
        const u32 index = index_of(turn);
        Pair<F> pair = next;
        const Value run = pair.run(sum);
        const Value earlier = index < pairs ? get<Value>(sum.halved_points, 2 * u64{index}) : run;
        const Value y0 = pair.coordinate(sum, 0, 1), y1 = pair.coordinate(sum, 1, 1);
        __syncwarp();
        const Value rest = F::mul(inverse, run);
        const Value own = F::mul(inverse, earlier);
        inverse = rest;
        const Value first = pair.signed_y(y0, 0), second = pair.signed_y(y1, 1);
        next = {sum, later};
        later = entries_of(turn - 2);
        const Affine<F> total = pair.total(first, second, own);
        if (index < pairs) {
            put(sum.halved_points, index, total);
            put(sum.halved_entries, index, uint2{pair.bucket(), index});
        }
    }
}

}  // namespace provium::msm
