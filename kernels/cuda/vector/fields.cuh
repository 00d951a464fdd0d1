// The five fields behind one interface, in which every result is canonical:
//   Value       an element as it lies in memory.
//   Factor      a value that `prepare` has made cheaper to multiply by.
//   mul         takes any words on the left, also those that are not reduced.
//   reciprocal  is for values other than zero, and ends whatever the words.
#pragma once

#include "field/goldilocks.cuh"
#include "field/monty256.cuh"
#include "field/reduced31.cuh"

namespace provium::vector {

// What the fields of one word have in common.
template <class F, class Word>
struct Narrow {
    using Value = Word;
    using Factor = Word;

    static INLINE Factor prepare(Value a) { return a; }

    static INLINE bool is_zero(Value a) { return F::canonical(a) == 0; }

    // a^(p - 2).
    static INLINE Value reciprocal(Value a) {
        Value power = F::one();
#pragma unroll 1
        for (Word exponent = F::P - 2; exponent != 0; exponent >>= 1) {
            if (exponent & 1) power = F::mul(power, a);
            a = F::mul(a, a);
        }
        return power;
    }
};

template <u32 P>
struct Small : Reduced31<P>, Narrow<Small<P>, u32> {
    static INLINE u32 one() { return Reduced31<P>::ONE; }

    static INLINE u32 canonical(u32 a) { return a; }
};

// Operands may be any words.
struct Medium : Narrow<Medium, u64> {
    static constexpr u64 P = Goldilocks::P;

    static INLINE u64 one() { return 1; }

    static INLINE u64 canonical(u64 a) { return Goldilocks::canonical(a); }

    static INLINE u64 add(u64 a, u64 b) { return difference(canonical(a), P - canonical(b)); }

    static INLINE u64 sub(u64 a, u64 b) { return difference(canonical(a), canonical(b)); }

    static INLINE u64 mul(u64 a, u64 b) { return canonical(Goldilocks::mul(a, b)); }

  private:
    static INLINE u64 difference(u64 a, u64 b) { return a < b ? a - b + P : a - b; }
};

// `F::one()` and `F::squared_radix()` are 2^256 and 2^512 modulo p.
template <class F, class Prime>
struct Large {
    using Value = Limbs256;
    using Factor = typename Monty256<Prime>::Twiddle;

    static INLINE Value canonical(const Value& a) { return a; }

    static INLINE Factor prepare(const Value& a) { return Monty256<Prime>::twiddle(a); }

    static INLINE bool is_zero(const Value& a) {
        u32 bits = 0;
        unrolled<8>([&](int j) { bits |= a.limb[j]; });
        return bits == 0;
    }

    static INLINE Value add(const Value& a, const Value& b) {
        return below(add_limbs(a, b), Prime::get().value);
    }

    static INLINE Value sub(const Value& a, const Value& b) {
        Value difference;
        const bool borrowed = sub_limbs(difference, a, b);
        return select_limbs(borrowed, add_limbs(difference, Prime::get().value), difference);
    }

    template <class ValueOrFactor>
    static INLINE Value mul(const Value& a, const ValueOrFactor& b) {
        return Monty256<Prime>::factor(Monty256<Prime>::mul(a, b));
    }

    // Kaliski's binary algorithm, whose rounds need no reduction. For the stored word x it keeps
    // x * s = v * 2^k and x * r = -u * 2^k modulo p, both up to one sign, and u * s + v * r = p. As
    // u stays odd, each round takes a bit from u or v, until they are 1 and 0.
    static INLINE Value reciprocal(Value v) {
        Value u = Prime::get().value, r{}, s{{1}};
        u32 k = 0;
        bool is_negated = true;
#pragma unroll 1
        while (!is_zero(v)) {
            const u32 zeros = __clz(__brev(v.limb[0]));
            v = shifted_right(v, zeros);
            r = shifted_left(r, zeros);
            k += zeros;
            if (zeros == 32) continue;
            Value above, under;
            const bool swaps = sub_limbs(above, v, u);
            sub_limbs(under, u, v);
            const Value sum = add_limbs(r, s);
            u = select_limbs(swaps, v, u);
            r = select_limbs(swaps, s, r);
            v = select_limbs(swaps, under, above);
            s = sum;
            is_negated ^= swaps;
        }
        // The result's word is 2^512 / x. Half of the missing power of two fits a value.
#pragma unroll 1
        for (u32 half = 0; half < 2; ++half) {
            const u32 bit = (512 - k + half) / 2;
            Value power;
            unrolled<8>([&](int j) { power.limb[j] = j == bit / 32 ? 1u << bit % 32 : 0; });
            r = mul(r, mul(power, F::squared_radix()));
        }
        return is_negated ? sub({}, r) : r;
    }

  private:
    // Both take 0 to 32 bits.
    static INLINE Value shifted_right(Value a, u32 bits) {
        unrolled<7>([&](int j) { a.limb[j] = __funnelshift_rc(a.limb[j], a.limb[j + 1], bits); });
        a.limb[7] = high_bits(a.limb[7], bits);
        return a;
    }

    static INLINE Value shifted_left(const Value& a, u32 bits) {
        Value shifted{{__funnelshift_lc(0, a.limb[0], bits)}};
        unrolled<7, 1>(
            [&](int j) { shifted.limb[j] = __funnelshift_lc(a.limb[j - 1], a.limb[j], bits); });
        return shifted;
    }
};

struct Bn254 : Large<Bn254, Bn254ScalarPrime> {
    static INLINE Value one() {
        return {{0x4ffffffb, 0xac96341c, 0x9f60cd29, 0x36fc7695, 0x7879462e, 0x666ea36f, 0x9a07df2f,
                 0x0e0a77c1}};
    }

    static INLINE Value squared_radix() {
        return {{0xae216da7, 0x1bb8e645, 0xe35c59e3, 0x53fe3ab1, 0x53bb8085, 0x8c49833d, 0x7f4e44a5,
                 0x0216d0b1}};
    }
};

struct Bls12_381 : Large<Bls12_381, Bls12_381ScalarPrime> {
    static INLINE Value one() {
        return {{0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa, 0xecbc4ff5, 0x998c4fef, 0xacc5056f,
                 0x1824b159}};
    }

    static INLINE Value squared_radix() {
        return {{0xf3f29c6d, 0xc999e990, 0x87925c23, 0x2b6cedcb, 0x7254398f, 0x05d31496, 0x9f59ff11,
                 0x0748d9d9}};
    }
};

}  // namespace provium::vector
