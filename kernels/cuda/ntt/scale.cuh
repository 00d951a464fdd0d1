// The twiddle factors between the NTT's passes, and the powers of a coset shift.
#pragma once

#include "base/memory.cuh"
#include "ntt/params.cuh"
#include "ntt/radix.cuh"

namespace provium::ntt {

// The power `exponent` of the table's base, as a factor. With `scaled_fine` as `fine`, it includes
// the table's constant factor.
template <class F>
INLINE typename F::Value power(const Powers& powers, u64 fine, u32 exponent) {
    using Value = typename F::Value;
    const Value low = load_table<Value>(fine, low_bits(exponent, powers.fine_bits));
    if (powers.coarse == 0) return low;
    return F::factor(F::mul(low, load_table<Value>(powers.coarse, exponent >> powers.fine_bits)));
}

// Multiplies register i by factor * ratio^i, or with REVERSED register reverse(i).
template <class F, int LOG_N, bool REVERSED>
INLINE void scale_geometric(typename F::Value (&x)[1 << LOG_N], typename F::Value factor,
                            const typename F::Value& ratio) {
    // Preparing a wide twiddle costs more than three products save.
    const auto step = [&] {
        if constexpr (Tuning<F>::WIDE) {
            return ratio;
        } else {
            return F::twiddle(ratio);
        }
    }();
    unrolled<1 << LOG_N>([&](auto i) {
        constexpr int R = REVERSED ? reversed(i, LOG_N) : i;
        if constexpr (i > 0) factor = F::factor(F::mul(factor, step));
        x[R] = F::mul(x[R], factor);
    });
}

// The same for the table's constant factor times the powers first + i * stride of its base.
template <class F, int LOG_N, bool REVERSED>
INLINE void scale(typename F::Value (&x)[1 << LOG_N], const Powers& powers, u32 first, u32 stride) {
    if constexpr (Tuning<F>::WIDE || LOG_N == 0) {
        unrolled<1 << LOG_N>([&](auto i) {
            constexpr int R = REVERSED ? reversed(i, LOG_N) : i;
            x[R] = F::mul(x[R], power<F>(powers, powers.scaled_fine, first + i * stride));
        });
    } else {
        scale_geometric<F, LOG_N, REVERSED>(x, power<F>(powers, powers.scaled_fine, first),
                                            power<F>(powers, powers.fine, stride));
    }
}

}  // namespace provium::ntt
