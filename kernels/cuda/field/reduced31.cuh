// 31-bit prime fields in Montgomery form, for code that adds as much as it multiplies. Unlike in
// monty31.cuh, every value is below P.
#pragma once

#include "base/base.cuh"

namespace provium {

template <u32 MODULUS>
struct Reduced31 {
    static constexpr u32 P = MODULUS;
    // 1/P modulo 2^32, since (P - 1)^2 is a multiple of 2^32.
    static constexpr u32 INVERSE = 2 - P;

    // At compile time: the stored word of `value`.
    static __host__ __device__ constexpr u32 word_of(u64 value) { return (value % P << 32) % P; }

    // At compile time: base^exponent, outside Montgomery form.
    static __host__ __device__ constexpr u64 plain_power(u64 base, u64 exponent) {
        u64 power = 1;
        for (; exponent != 0; exponent >>= 1, base = base * base % P) {
            if (exponent & 1) power = power * base % P;
        }
        return power;
    }

    static constexpr u32 ONE = (u64{1} << 32) % P;

    // `a`, less P if it is P or more.
    static INLINE u32 trim(u32 a) { return add_min(a, 0u - P, a); }

    // The residue of a signed number between -P and P.
    static INLINE u32 lift(u32 a) { return add_min(a, P, a); }

    static INLINE u32 add(u32 a, u32 b) { return trim(a + b); }

    static INLINE u32 sub(u32 a, u32 b) { return lift(a - b); }

    // wide / 2^32, for wide below P * 2^32.
    static INLINE u32 reduce(u64 wide) {
        return lift((wide >> 32) - __umulhi(static_cast<u32>(wide) * INVERSE, P));
    }

    // One factor may be any word.
    static INLINE u32 mul(u32 a, u32 b) { return reduce(u64{a} * b); }

    // The stored word of any 32-bit integer.
    static INLINE u32 from_integer(u32 value) {
        constexpr u32 SQUARED_RADIX = word_of(ONE);
        return mul(value, SQUARED_RADIX);
    }

    static INLINE u32 to_integer(u32 a) { return reduce(a); }

    // a^(2^COUNT).
    template <int COUNT>
    static INLINE u32 square_times(u32 a) {
        unrolled<COUNT>([&](auto) { a = mul(a, a); });
        return a;
    }

    // A sum of products that is reduced once. The count of terms must be known at compile time.
    //
    // Four products fit 64 bits. Trimming the high word takes a multiple of P away, and leaves room
    // for two more.
    class Dot {
      public:
        INLINE void add(u32 a, u32 b) {
            if (terms == 4) make_room();
            sum += u64{a} * b;
            terms += 1;
        }

        INLINE u32 finish() {
            if (terms > 2) make_room();
            return reduce(sum);
        }

      private:
        INLINE void make_room() {
            u32 low, high;
            asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(sum));
            asm("mov.b64 %0, {%1, %2};" : "=l"(sum) : "r"(low), "r"(trim(high)));
            terms = 2;
        }

        u64 sum = 0;
        int terms = 0;
    };
};

}  // namespace provium
