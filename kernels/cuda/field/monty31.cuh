// 31-bit prime fields in Montgomery form.
//
// Every field offers the same interface:
//   Value     an element in registers or memory. It need not be canonical.
//   Twiddle   a factor prepared for repeated use.
//   Lazy      an element between butterflies. `widen` makes one and `settle` ends it.
//   mul       takes any Value or Twiddle on the left, and a canonical Value on the right.
#pragma once

#include "base/base.cuh"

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

    static INLINE Value canonical(Value a) { return __viaddmin_u32(a, 0u - P, a); }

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
        return (wide + u64{static_cast<u32>(wide) * NEGATED_INVERSE} * P) >> 32;
    }
};

using BabyBear = Monty31<0x78000001>;
using KoalaBear = Monty31<0x7f000001>;

}  // namespace provium
