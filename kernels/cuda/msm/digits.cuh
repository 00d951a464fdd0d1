// The signed-digit recoding of an MSM's scalars, as `Windows` in provium-core describes it.
//
// A *biased* scalar is the residue of least magnitude plus the bias, in two's complement. Each
// window but the last is its digit plus half its range, and the last is its digit. Biased scalars
// lie in memory limb by limb.
#pragma once

#include "field/limbs256.cuh"
#include "msm/params.cuh"

namespace provium::msm {

template <class F>
INLINE Limbs256 biased_scalar(const Sum& sum, u32 index) {
    // An early return for a base at infinity would make one load wait for the other.
    const bool is_skipped =
        __ldg(reinterpret_cast<const unsigned char*>(sum.infinity_flags) + index);
    const Limbs256 stored = select_limbs(is_skipped, {}, get<Limbs256>(sum.scalars, index));
    // Whatever bits were stored, the scalar is at most the modulus, and so its magnitude is in
    // range.
    const Limbs256 scalar = F::to_integer(stored);
    Limbs256 negative, bias;
    sub_limbs(negative, scalar, F::modulus());
    const bool is_upper_half = static_cast<i32>(add_limbs(scalar, negative).limb[7]) >= 0;
    memcpy(&bias, sum.bias, sizeof bias);
    return add_limbs(select_limbs(is_upper_half, negative, scalar), bias);
}

// One window of every scalar.
struct Window {
    u32 copy, set, width;
    bool is_last;

    INLINE Window(const Sum& sum, u32 copy, u32 set)
        : copy(copy),
          set(set),
          width(set + 1 == sum.sets ? sum.last_width : sum.width),
          is_last(copy * sum.sets + set + 1 == sum.windows) {}

    INLINE Window next(const Sum& sum) const {
        return set + 1 == sum.sets ? Window(sum, copy + 1, 0) : Window(sum, copy, set + 1);
    }

    INLINE u32 first_bit(const Sum& sum) const {
        return copy * ((sum.sets - 1) * sum.width + sum.last_width) + set * sum.width;
    }

    // That of term `index`, given 32 bits of its biased scalar from the window's first on.
    INLINE Entry entry(const Sum& sum, u32 index, u32 bits) const {
        const i32 digit = is_last ? bits : low_bits(bits, width) - (1 << (width - 1));
        return {digit == 0 ? Entry::NO_BUCKET : (set << (sum.width - 1)) + abs(digit) - 1,
                (copy * sum.copy_stride + index) | (digit & Entry::NEGATED)};
    }
};

// The bits above a number's top limb.
INLINE u32 sign_of(u32 limb) {
    return static_cast<i32>(limb) >> 31;
}

}  // namespace provium::msm
