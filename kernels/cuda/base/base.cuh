// Integer types, bit tricks and compile-time loops that every kernel uses.
#pragma once

#define INLINE __device__ __forceinline__
#define CONSTEXPR __host__ __device__ constexpr

namespace provium {

using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

// An integer that is known at compile time even when it is passed as an argument.
template <int N>
struct Constant {
    static constexpr int value = N;
    CONSTEXPR operator int() const { return N; }
};

// Calls body(Constant<0>) to body(Constant<COUNT - 1>). Unlike `#pragma unroll` it cannot fail, so
// an array that is indexed this way stays in registers.
template <int COUNT, int FIRST = 0, class Body>
INLINE void unrolled(Body&& body) {
    if constexpr (COUNT == 1) {
        body(Constant<FIRST>{});
    } else if constexpr (COUNT > 1) {
        unrolled<COUNT / 2, FIRST>(body);
        unrolled<COUNT - COUNT / 2, FIRST + COUNT / 2>(body);
    }
}

// The low `bits` bits of a constant, reversed.
CONSTEXPR int reversed(int value, int bits) {
    return bits == 0 ? 0 : (value & 1) << (bits - 1) | reversed(value >> 1, bits - 1);
}

// The low `bits` bits of `value`, reversed, for 0 to 32 bits.
INLINE u32 reverse_bits(u32 value, u32 bits) {
    return __funnelshift_rc(__brev(value), 0, 32 - bits);
}

// `value` shifted right by 0 to 32 bits.
INLINE u32 high_bits(u32 value, u32 bits) {
    return __funnelshift_rc(value, 0, bits);
}

// The low 0 to 32 bits of `value`.
INLINE u32 low_bits(u32 value, u32 bits) {
    return value & ~__funnelshift_lc(0, ~0u, bits);
}

// A divisor with its reciprocal, floor((2^32 - 1) / value), from the host.
struct Divisor {
    u32 value;
    u32 reciprocal;

    // Returns the quotient and leaves the remainder in `dividend`.
    INLINE u32 divide(u32& dividend) const {
        u32 quotient = __umulhi(dividend, reciprocal);
        dividend -= quotient * value;
        if (dividend >= value) {
            dividend -= value;
            quotient += 1;
        }
        return quotient;
    }
};

// The block's dynamic shared memory.
template <class T>
INLINE T* shared_memory() {
    extern __shared__ uint4 provium_shared[];
    return reinterpret_cast<T*>(provium_shared);
}

constexpr u32 ALL_LANES = ~0u;

// The smaller of a + b and c, which is one instruction from sm_90 on. Before sm_90 the toolkit's
// own `__viaddmin_u32` is plain C, and nvcc 13.0 then takes over ten minutes on a transform's
// butterflies.
INLINE u32 add_min(u32 a, u32 b, u32 c) {
    u32 result;
    asm("{ .reg .u32 sum; add.u32 sum, %1, %2; min.u32 %0, sum, %3; }"
        : "=r"(result)
        : "r"(a), "r"(b), "r"(c));
    return result;
}

}  // namespace provium
