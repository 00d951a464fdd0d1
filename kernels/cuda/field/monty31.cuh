// 31-bit prime fields in Montgomery form with R = 2^32, with the interface of field.cuh.
#pragma once

#include "base/carry.cuh"
#include "field/field.cuh"

namespace provium {

template <u32 MODULUS>
struct Monty31 {
    using Value = u32;
    using Factor = u32;

    static constexpr u32 P = MODULUS;
    static_assert(P < 1u << 31 && 3 * u64{P} > u64{1} << 32, "a word holds 2P, and less than 3P");

    // 1/P modulo 2^32.
    static constexpr u32 INVERSE = 2 - P;
    static_assert(static_cast<u32>(u64{P} * INVERSE) == 1, "2^16 must divide P - 1");

    static constexpr u32 ONE = (u64{1} << 32) % P;

    static CONSTEXPR Value word_of(u64 integer) { return (integer % P << 32) % P; }

    // `a`, less P if it is P or more.
    static INLINE u32 trim(u32 a) { return add_min(a, 0u - P, a); }

    // The residue of a signed number between -P and P.
    static INLINE Value lift(u32 a) { return add_min(a, P, a); }

    // The residue of any word.
    static INLINE Value residue(u32 a) { return trim(trim(a)); }

    // Montgomery reduction: wide / 2^32, for wide below P * 2^32.
    static INLINE Value reduce(u64 wide) {
        return lift((wide >> 32) - __umulhi(static_cast<u32>(wide) * INVERSE, P));
    }

    static INLINE Value one() { return ONE; }

    static INLINE Value canonical(Value a) { return a; }

    static INLINE bool is_zero(Value a) { return a == 0; }

    static INLINE Value add(Value a, Value b) { return trim(a + b); }

    static INLINE Value sub(Value a, Value b) { return lift(a - b); }

    static INLINE Value neg(Value a) { return sub(0, a); }

    static INLINE Value halve(Value a) { return (a >> 1) + (a & 1) * (P / 2 + 1); }

    static INLINE Factor prepare(Value a) { return a; }

    // Either factor may be any word.
    static INLINE Value mul(Value a, Value b) { return reduce(u64{a} * b); }

    // By Fermat's little theorem.
    static INLINE Value inverse(Value a) { return power<Monty31>(a, P - 2); }

    static INLINE Value from_integer(u32 integer) {
        constexpr u32 SQUARED_RADIX = word_of(ONE);
        return mul(integer, SQUARED_RADIX);
    }

    static INLINE u32 to_integer(Value a) { return reduce(a); }

    // Four products fit 64 bits. Trimming the high word leaves room for two more.
    class Dot {
      public:
        INLINE void add(Value a, Value b) {
            if (terms == 4) make_room();
            sum += u64{a} * b;
            terms += 1;
        }

        INLINE Value finish() {
            if (terms > 2) make_room();
            return reduce(sum);
        }

      private:
        INLINE void make_room() {
            sum = trim_high_word(sum);
            terms = 2;
        }

        u64 sum = 0;
        int terms = 0;
    };

    // The high word stays below P, which leaves room for two products.
    class Sum {
      public:
        INLINE void add(Value a, Value b) { sum = trim_high_word(sum + u64{a} * b); }

        INLINE void add(Value a, Value b, Value c, Value d) {
            sum = trim_high_word(sum + u64{a} * b + u64{c} * d);
        }

        INLINE Value finish() const { return reduce(sum); }

      private:
        u64 sum = 0;
    };

    // Values lie in [0, 2P), which leaves a single fused add-min for each reduction.
    struct Lazy {
        using Value = u32;
        using Unreduced = u32;

        // Shoup's pair: the factor outside Montgomery form, and floor(factor * 2^32 / P).
        struct Twiddle {
            u32 factor;
            u32 quotient;
        };

        static INLINE Value zero() { return 0; }

        static INLINE Value canonical(Value a) { return trim(a); }

        static INLINE Value factor(Value a) { return trim(a); }

        static INLINE Value mul(Value a, Value b) { return reduce(u64{a} * b); }

        static INLINE Twiddle twiddle(Value a) { return {trim(reduce(a)), a * NEGATED_INVERSE}; }

        static INLINE Value mul(Value a, Twiddle w) {
            return a * w.factor - __umulhi(a, w.quotient) * P;
        }

        static INLINE Unreduced widen(Value a) { return a; }

        static INLINE Unreduced widen(Value a, Twiddle w) { return mul(a, w); }

        static INLINE Value settle(Unreduced a) { return a; }

        // (a, b) becomes (a + b, a - b).
        static INLINE void butterfly(Unreduced& a, Unreduced& b) {
            const u32 x = trim(a);
            const u32 y = trim(b);
            a = x + y;
            b = x - y + P;
        }

      private:
        static constexpr u32 NEGATED_INVERSE = 0u - INVERSE;

        // Montgomery reduction without the final subtraction, for wide below P * 2^32.
        static INLINE Value reduce(u64 wide) {
            u32 low = wide, high = wide >> 32;
            carry::mad_out(low, high, low * NEGATED_INVERSE, P);
            return high;
        }
    };

  private:
    // Takes a multiple of P away, from below 2P * 2^32 to below P * 2^32.
    static INLINE u64 trim_high_word(u64 wide) {
        u32 low, high;
        asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(wide));
        asm("mov.b64 %0, {%1, %2};" : "=l"(wide) : "r"(low), "r"(trim(high)));
        return wide;
    }
};

}  // namespace provium
