// The field of order p = 2^64 - 2^32 + 1, with the interface described in monty31.cuh.
//
// With t = 2^32, t^2 = t - 1 and t^3 = -1. So 2 has order 192, and a product with a root of unity
// of order up to 64 is a shift and a few additions.
#pragma once

#include "base/base.cuh"
#include "base/carry.cuh"

namespace provium {

struct Goldilocks {
    // Any 64-bit word.
    using Value = u64;
    using Twiddle = u64;

    // The signed 96-bit integer low + middle * t + high * t^2. Sums need no reduction. Each
    // function that makes one keeps it below 2^66 in size, so 32 of them can be added.
    struct Lazy {
        u32 low;
        u32 middle;
        u32 high;
    };

    static constexpr u64 P = 0xffffffff00000001;

    static INLINE Value zero() { return 0; }

    static INLINE Value canonical(Value a) { return a >= P ? a - P : a; }

    static INLINE Value factor(Value a) { return a; }

    static INLINE Value mul(Value a, Value b) {
        // `high` is -1, 0 or 1, and the lower limbs lie so that folding it in cannot wrap again.
        const Lazy product = widen(a, b);
        const u64 wraps = static_cast<i32>(product.high);
        return (u64{product.middle + product.high} << 32 | product.low) - wraps;
    }

    static INLINE Twiddle twiddle(Value a) { return a; }

    static INLINE Lazy widen(Value a) {
        return {static_cast<u32>(a), static_cast<u32>(a >> 32), 0};
    }

    static INLINE Lazy widen(Value a, Twiddle w) {
        const auto product = static_cast<unsigned __int128>(a) * w;
        u32 low = product, middle = product >> 32;
        const u32 third = product >> 64, fourth = product >> 96;
        carry::mad_out(low, middle, third, ~0u);
        const u32 high = carry::add_in(0, 0);
        return {carry::sub_out(low, fourth), carry::sub_through(middle, 0), carry::sub_in(high, 0)};
    }

    // Adds 2^8 * p, which outweighs any sum of 32 terms.
    static INLINE Lazy lift(Lazy a) { return add(a, {0x100, 0xffffff00, 0xff}); }

    // `a` must not be negative: see `lift`.
    static INLINE Value settle(Lazy a) {
        carry::mad_out(a.low, a.middle, a.high, ~0u);
        const u64 overflow = carry::add_in(0, 0);
        return (u64{a.middle} << 32 | a.low) + overflow * ~0u;
    }

    // (a, b) becomes (a + b, a - b).
    static INLINE void butterfly(Lazy& a, Lazy& b) {
        const Lazy sum = add(a, b);
        b = {carry::sub_out(a.low, b.low), carry::sub_through(a.middle, b.middle),
             carry::sub_in(a.high, b.high)};
        a = sum;
    }

    // a * 2^BITS, for BITS below 96 and `a` below 2^71 in size.
    template <int BITS>
    static INLINE Lazy shift(Lazy a) {
        constexpr int SMALL = BITS % 32;
        const i64 y0 = a.low << SMALL, y1 = __funnelshift_l(a.low, a.middle, SMALL);
        const u32 top = __funnelshift_l(a.middle, a.high, SMALL);
        i64 y2 = static_cast<i32>(top), y3 = 0;
        if constexpr (SMALL > 24) {
            y2 = top;
            y3 = static_cast<i32>(a.high) >> (32 - SMALL);
        }
        if constexpr (BITS < 32) {
            return join(y0 - y2 - y3, y1 + y2);
        } else if constexpr (BITS < 64) {
            return join(-y1 - y2, y0 + y1 - y3);
        } else {
            return join(y3 - y0 - y1, y0 - y2 - y3);
        }
    }

  private:
    static INLINE Lazy add(Lazy a, Lazy b) {
        return {carry::add_out(a.low, b.low), carry::add_through(a.middle, b.middle),
                carry::add_in(a.high, b.high)};
    }

    // ones + ts * t.
    static INLINE Lazy join(i64 ones, i64 ts) {
        ts += ones >> 32;
        return {static_cast<u32>(ones), static_cast<u32>(ts), static_cast<u32>(ts >> 32)};
    }
};

}  // namespace provium
