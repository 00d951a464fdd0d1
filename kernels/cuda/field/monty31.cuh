// 31-bit prime fields in Montgomery form.
//
// Every field offers the same interface:
//   Value     an element in registers or memory. It need not be canonical.
//   Twiddle   a factor prepared for repeated use.
//   Lazy      an element between butterflies. `widen` makes one and `settle` ends it.
//   mul       takes any Value on the left. On the right it takes a Twiddle, or a Value that is
//             canonical or a product that has been through `factor`.
#pragma once

#include "base/base.cuh"
#include "base/carry.cuh"

namespace provium {

// Values lie in [0, 2P), which leaves a single fused add-min for each reduction.
template <u32 P>
struct Monty31 {
    using Value = u32;
    using Lazy = u32;

    // Shoup's pair: the factor outside Montgomery form, and floor(factor * 2^32 / P).
    struct Twiddle {
        u32 factor;
        u32 quotient;
    };

    // -1/P modulo 2^32, since (P - 1)^2 is a multiple of 2^32.
    static constexpr u32 NEGATED_INVERSE = P - 2;

    static INLINE Value zero() { return 0; }

    static INLINE Value canonical(Value a) { return add_min(a, 0u - P, a); }

    static INLINE Value factor(Value a) { return canonical(a); }

    static INLINE Value mul(Value a, Value b) { return reduce(u64{a} * b); }

    static INLINE Twiddle twiddle(Value a) { return {canonical(reduce(a)), a * NEGATED_INVERSE}; }

    static INLINE Value mul(Value a, Twiddle w) {
        return a * w.factor - __umulhi(a, w.quotient) * P;
    }

    static INLINE Lazy widen(Value a) { return a; }

    static INLINE Lazy widen(Value a, Twiddle w) { return mul(a, w); }

    static INLINE Value settle(Lazy a) { return a; }

    // (a, b) becomes (a + b, a - b).
    static INLINE void butterfly(Lazy& a, Lazy& b) {
        const u32 x = canonical(a), y = canonical(b);
        a = x + y;
        b = x - y + P;
    }

  private:
    // wide / 2^32, for wide below P * 2^32.
    static INLINE Value reduce(u64 wide) {
        u32 low = wide, high = wide >> 32;
        carry::mad_out(low, high, low * NEGATED_INVERSE, P);
        return high;
    }
};

using BabyBear = Monty31<0x78000001>;
using KoalaBear = Monty31<0x7f000001>;

}  // namespace provium
