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
        return plus_modulus_if(borrowed, difference);
    }

    template <class ValueOrFactor>
    static INLINE Value mul(const Value& a, const ValueOrFactor& b) {
        return Monty256<Prime>::factor(Monty256<Prime>::mul(a, b));
    }

    // The binary extended Euclidean algorithm, which takes less than half as long as a power. With
    // x the input and s = 2^512, it keeps a * s = u * x and b * s = v * x modulo p. As b stays odd,
    // each round takes a bit from a or b, until they are 0 and 1.
    static INLINE Value reciprocal(Value a) {
        Value b = Prime::get().value, u = F::squared_radix(), v{};
#pragma unroll 1
        while (!is_zero(a)) {
            if (a.limb[0] & 1) {
                Value difference;
                const bool swaps = sub_limbs(difference, a, b);
                const Value larger = select_limbs(swaps, b, a), its = select_limbs(swaps, v, u);
                b = select_limbs(swaps, a, b);
                v = select_limbs(swaps, u, v);
                sub_limbs(a, larger, b);
                u = sub(its, v);
            }
            a = half(a);
            u = half(plus_modulus_if(u.limb[0] & 1, u));
        }
        return v;
    }

  private:
    static INLINE Value plus_modulus_if(bool condition, const Value& a) {
        return select_limbs(condition, add_limbs(a, Prime::get().value), a);
    }

    static INLINE Value half(Value a) {
        unrolled<7>([&](int j) { a.limb[j] = __funnelshift_r(a.limb[j], a.limb[j + 1], 1); });
        a.limb[7] >>= 1;
        return a;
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
