// Prime fields below 2^255 in Montgomery form, laid out as arkworks' are, with the interface
// described in monty31.cuh. Values are always canonical.
#pragma once

#include "base/base.cuh"
#include "base/carry.cuh"

namespace provium {

struct alignas(16) Limbs256 {
    u32 limb[8];
};

// `Prime` gives modulus(i), the limbs of p, and NEGATED_INVERSE, -1/p modulo 2^32.
template <class Prime>
struct Monty256 {
    using Value = Limbs256;
    using Lazy = Limbs256;
    using Twiddle = Limbs256;

    static INLINE Value zero() { return {}; }

    static INLINE Value canonical(const Value& a) { return a; }

    // Word-by-word Montgomery multiplication. Products of even limbs do not overlap each other, nor
    // do those of odd limbs, so each kind is summed in one carry chain of wide multiply-adds. The
    // sum is even + odd * 2^32, and dropping its lowest limb exchanges the two roles.
    static INLINE Value mul(const Value& a, const Value& b) {
        Value even{}, odd{};
        unrolled<8>([&](auto i) {
            const u32 spilled = even.limb[1];
            Value shifted{};
            unrolled<6>([&](auto j) { shifted.limb[j] = even.limb[j + 2]; });
            even = odd;
            odd = shifted;
            if constexpr (i > 0) even.limb[0] = carry::add_out(even.limb[0], spilled);
            add_row<(i > 0)>(even, odd, [&](auto j) { return a.limb[j]; }, b.limb[i]);
            const u32 multiple = even.limb[0] * Prime::NEGATED_INVERSE;
            add_row<false>(even, odd, [](auto j) { return modulus<j>(); }, multiple);
        });
        Value rest{};
        unrolled<7>([&](auto j) { rest.limb[j] = even.limb[j + 1]; });
        return add(odd, rest);
    }

    static INLINE Twiddle twiddle(const Value& a) { return a; }

    static INLINE Lazy widen(const Value& a) { return a; }

    static INLINE Lazy widen(const Value& a, const Twiddle& w) { return mul(a, w); }

    static INLINE Value settle(const Lazy& a) { return a; }

    // (a, b) becomes (a + b, a - b).
    static INLINE void butterfly(Lazy& a, Lazy& b) {
        const Value sum = add(a, b);
        b = sub(a, b);
        a = sum;
    }

    // For any two numbers whose sum is below 2p.
    static INLINE Value add(const Value& a, const Value& b) {
        const Value sum = add_limbs(a, b);
        Value less;
        const bool borrowed = sub_limbs(less, sum, modulus_masked(~0u));
        unrolled<8>([&](auto j) { less.limb[j] = borrowed ? sum.limb[j] : less.limb[j]; });
        return less;
    }

    static INLINE Value sub(const Value& a, const Value& b) {
        Value difference;
        const u32 borrowed = sub_limbs(difference, a, b);
        return add_limbs(difference, modulus_masked(borrowed));
    }

  private:
    template <int J>
    static INLINE u32 modulus() {
        constexpr u32 limb = Prime::modulus(J);
        return limb;
    }

    static INLINE Value modulus_masked(u32 mask) {
        Value masked;
        unrolled<8>([&](auto j) { masked.limb[j] = modulus<j>() & mask; });
        return masked;
    }

    static INLINE Value add_limbs(const Value& a, const Value& b) {
        Value sum;
        sum.limb[0] = carry::add_out(a.limb[0], b.limb[0]);
        unrolled<7, 1>([&](auto j) { sum.limb[j] = carry::add_through(a.limb[j], b.limb[j]); });
        return sum;
    }

    // Returns all ones if b > a, and otherwise zero.
    static INLINE u32 sub_limbs(Value& result, const Value& a, const Value& b) {
        result.limb[0] = carry::sub_out(a.limb[0], b.limb[0]);
        unrolled<7, 1>([&](auto j) { result.limb[j] = carry::sub_through(a.limb[j], b.limb[j]); });
        return carry::sub_in(0, 0);
    }

    // even + odd * 2^32 += row * factor. With CARRY_IN, the flag is added to `odd` as well.
    template <bool CARRY_IN, class Row>
    static INLINE void add_row(Value& even, Value& odd, Row row, u32 factor) {
        const auto chain = [&](Value& sum, auto parity, auto carry_in) {
            unrolled<4>([&](auto k) {
                const u32 limb = row(Constant<2 * k + parity>{});
                if constexpr (k > 0 || carry_in) {
                    carry::mad_through(sum.limb[2 * k], sum.limb[2 * k + 1], limb, factor);
                } else {
                    carry::mad_out(sum.limb[0], sum.limb[1], limb, factor);
                }
            });
        };
        chain(odd, Constant<1>{}, Constant<CARRY_IN>{});
        chain(even, Constant<0>{}, Constant<0>{});
        odd.limb[7] = carry::add_in(odd.limb[7], 0);
    }
};

struct Bn254ScalarPrime {
    static constexpr u32 NEGATED_INVERSE = 0xefffffff;
    static __host__ __device__ constexpr u32 modulus(int i) {
        constexpr u32 limbs[8] = {0xf0000001, 0x43e1f593, 0x79b97091, 0x2833e848,
                                  0x8181585d, 0xb85045b6, 0xe131a029, 0x30644e72};
        return limbs[i];
    }
};

struct Bls12_381ScalarPrime {
    static constexpr u32 NEGATED_INVERSE = 0xffffffff;
    static __host__ __device__ constexpr u32 modulus(int i) {
        constexpr u32 limbs[8] = {0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402,
                                  0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753};
        return limbs[i];
    }
};

using Bn254Fr = Monty256<Bn254ScalarPrime>;
using Bls12_381Fr = Monty256<Bls12_381ScalarPrime>;

}  // namespace provium
