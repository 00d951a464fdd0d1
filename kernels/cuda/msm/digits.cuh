// The signed-digit recoding of an MSM's scalars, as `Windows` in provium-core describes it.
#pragma once

#include "field/limbs256.cuh"
#include "msm/tiles.cuh"

namespace provium::msm {

// The entries of scalar `index` for the windows from `first` on.
template <class F>
INLINE void cut_scalar(const Sum& sum, u32 index, u32 first, Entries& entries) {
    unrolled<ENTRIES_PER_THREAD>([&](auto i) { entries[i].bucket = Entry::NO_BUCKET; });
    if (index >= sum.len) return;
    // An early return for a base at infinity would make one load wait for the other.
    const bool is_skipped =
        __ldg(reinterpret_cast<const unsigned char*>(sum.infinity_flags) + index);
    const Limbs256 stored = select_limbs(is_skipped, {}, get<Limbs256>(sum.scalars, index));

    // Whatever bits were stored, the scalar is at most the modulus, and so its magnitude is in
    // range.
    Limbs256 rest = F::to_integer(stored);
    Limbs256 negated, scratch;
    sub_limbs(negated, F::modulus(), rest);
    const bool is_negated = sub_limbs(scratch, negated, rest);
    memcpy(&scratch, sum.bias, sizeof scratch);
    rest = add_limbs(select_limbs(is_negated, negated, rest), scratch);

    u32 set = 0;
    u32 point = index | (is_negated ? Entry::NEGATED : 0);
    // Shifts the lowest window out of `rest`. The bias has taken the place of the digits' carries.
    const auto take = [&](u32 window) {
        const bool ends_copy = set + 1 == sum.sets;
        const u32 width = ends_copy ? sum.last_width : sum.width;
        const i32 bias = window + 1 < sum.windows ? 1 << (width - 1) : 0;
        const i32 digit = i32(low_bits(rest.limb[0], width)) - bias;
        const Entry entry = {
            digit == 0 ? Entry::NO_BUCKET : (set << (sum.width - 1)) + abs(digit) - 1,
            point ^ (digit & Entry::NEGATED)};
        unrolled<8>([&](auto j) {
            rest.limb[j] = __funnelshift_r(rest.limb[j], j < 7 ? rest.limb[(j + 1) % 8] : 0, width);
        });
        set = ends_copy ? 0 : set + 1;
        point += ends_copy ? sum.copy_stride : 0;
        return entry;
    };
    for (u32 window = 0; window < first; window++) take(window);
    unrolled<ENTRIES_PER_THREAD>([&](auto i) {
        if (first + i < sum.windows) entries[i] = take(first + i);
    });
}

}  // namespace provium::msm
