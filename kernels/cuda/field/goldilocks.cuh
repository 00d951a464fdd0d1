// Goldilocks, the field of order p = 2^64 - 2^32 + 1, with the interface of field.cuh. It is not in
// Montgomery form, and any word is a stored word.
//
// With t = 2^32, t^2 = t - 1 and t^3 = -1. So 2 has order 192, and a product with a root of unity
// of order up to 64 is a shift and a few additions.
#pragma once

#include "base/carry.cuh"
#include "field/field.cuh"

namespace provium {

struct Goldilocks {
    using Value = u64;
    using Factor = u64;

    static constexpr u64 P = 0xffffffff00000001;

    struct Lazy {
        // Any 64-bit word.
        using Value = u64;
        using Twiddle = u64;

        // The signed 96-bit integer low + middle * t + high * t^2. Sums need no reduction. Each
        // function that makes one keeps it below 2^66 in size, so 32 of them can be added.
        struct Unreduced {
            u32 low;
            u32 middle;
            u32 high;
        };

        static INLINE Value zero() { return 0; }

        static INLINE Value canonical(Value a) { return Goldilocks::canonical(a); }

        static INLINE Value factor(Value a) { return a; }

        static INLINE Value mul(Value a, Value b) {
            // `high` is -1, 0 or 1, and the lower limbs lie so that folding it in cannot wrap
            // again.
            const Unreduced product = widen(a, b);
            const u64 wraps = static_cast<i32>(product.high);
            return (u64{product.middle + product.high} << 32 | product.low) - wraps;
        }

        static INLINE Twiddle twiddle(Value a) { return a; }

        static INLINE Unreduced widen(Value a) {
            return {static_cast<u32>(a), static_cast<u32>(a >> 32), 0};
        }

        static INLINE Unreduced widen(Value a, Twiddle w) {
            const auto product = static_cast<unsigned __int128>(a) * w;
            u32 low = product, middle = product >> 32;
            const u32 third = product >> 64, fourth = product >> 96;
            carry::mad_out(low, middle, third, ~0u);
            const u32 high = carry::add_in(0, 0);
            return {carry::sub_out(low, fourth), carry::sub_through(middle, 0),
                    carry::sub_in(high, 0)};
        }

        static INLINE Unreduced add(Unreduced a, Unreduced b) {
            return {carry::add_out(a.low, b.low), carry::add_through(a.middle, b.middle),
                    carry::add_in(a.high, b.high)};
        }

        // Adds 2^8 * p, which outweighs any sum of 32 terms.
        static INLINE Unreduced lift(Unreduced a) {
            return add(a, {static_cast<u32>(P << 8), static_cast<u32>(P >> 24), P >> 56});
        }

        // `a` must not be negative: see `lift`.
        static INLINE Value settle(Unreduced a) {
            carry::mad_out(a.low, a.middle, a.high, ~0u);
            const u64 overflow = carry::add_in(0, 0);
            return (u64{a.middle} << 32 | a.low) + overflow * ~0u;
        }

        // (a, b) becomes (a + b, a - b).
        static INLINE void butterfly(Unreduced& a, Unreduced& b) {
            const Unreduced sum = add(a, b);
            b = {carry::sub_out(a.low, b.low), carry::sub_through(a.middle, b.middle),
                 carry::sub_in(a.high, b.high)};
            a = sum;
        }

        // a * 2^BITS, for BITS below 96 and `a` below 2^71 in size.
        template <int BITS>
        static INLINE Unreduced shift(Unreduced a) {
            constexpr int SMALL = BITS % 32;
            const i64 y0 = a.low << SMALL;
            const i64 y1 = __funnelshift_l(a.low, a.middle, SMALL);
            const u32 top = __funnelshift_l(a.middle, a.high, SMALL);
            i64 y2 = static_cast<i32>(top);
            i64 y3 = 0;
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
        // ones + ts * t.
        static INLINE Unreduced join(i64 ones, i64 ts) {
            ts += ones >> 32;
            return {static_cast<u32>(ones), static_cast<u32>(ts), static_cast<u32>(ts >> 32)};
        }
    };

    static CONSTEXPR Value word_of(u64 integer) { return integer % P; }

    static INLINE Value one() { return 1; }

    static INLINE Value canonical(Value a) { return a >= P ? a - P : a; }

    static INLINE bool is_zero(Value a) { return canonical(a) == 0; }

    static INLINE Value add(Value a, Value b) { return sub(a, P - b); }

    static INLINE Value sub(Value a, Value b) { return a < b ? a - b + P : a - b; }

    static INLINE Value neg(Value a) { return sub(0, a); }

    // For any word it gives a word.
    static INLINE Value halve(Value a) { return (a >> 1) + (a & 1 ? P / 2 + 1 : 0); }

    static INLINE Factor prepare(Value a) { return a; }

    static INLINE Value mul(Value a, Value b) { return canonical(Lazy::mul(a, b)); }

    // By Fermat's little theorem.
    static INLINE Value inverse(Value a) { return power<Goldilocks>(a, P - 2); }

    static INLINE Value from_integer(u64 integer) { return integer; }

    static INLINE u64 to_integer(Value a) { return a; }

    // Takes up to 32 products of any words.
    class Dot {
      public:
        INLINE void add(Value a, Value b) {
            const Lazy::Unreduced product = Lazy::widen(a, b);
            sum = has_terms ? Lazy::add(sum, product) : product;
            has_terms = true;
        }

        INLINE Value finish() const { return canonical(Lazy::settle(Lazy::lift(sum))); }

      private:
        Lazy::Unreduced sum = {};
        bool has_terms = false;
    };

    // Takes up to 2^31 products of any words. Part i has the weight 2^(32 i).
    class Sum {
      public:
        INLINE void add(u64 a, u64 b) {
            parts[0].add(a, b);
            parts[1].add(a, b >> 32);
            parts[1].add(a >> 32, b);
            parts[2].add(a >> 32, b >> 32);
        }

        INLINE void add(u64 a, u64 b, u64 c, u64 d) {
            add(a, b);
            add(c, d);
        }

        INLINE u64 finish() const {
            const u64 upper = Goldilocks::add(mul(parts[2].value(), 1ull << 32), parts[1].value());
            return Goldilocks::add(mul(upper, 1ull << 32), parts[0].value());
        }

      private:
        struct Part {
            u32 low = 0, middle = 0, high = 0;

            INLINE void add(u32 a, u32 b) {
                carry::mad_out(low, middle, a, b);
                high = carry::add_in(high, 0);
            }

            INLINE u64 value() const {
                return Goldilocks::add(canonical(u64{middle} << 32 | low), u64{high} * ~0u);
            }
        };

        Part parts[3];
    };
};

}  // namespace provium
