// The fields of STARKs and their binomial extensions, as Plonky3 chooses them. Every result is
// canonical. So must every operand be: pass words from a caller's buffer through `canonical`.
//
// A base field offers:
//   Value                         the stored word.
//   DEGREE, W                     its extension is F[x] / (x^DEGREE - W).
//   one, canonical, add, sub, neg, mul, halve, times_w, inverse, to_integer
//   Sum                           any number of products, reduced once. `add` takes one or two.
#pragma once

#include "base/memory.cuh"
#include "field/goldilocks.cuh"
#include "field/reduced31.cuh"

namespace provium::stark {

template <class F>
INLINE typename F::Value power(typename F::Value base, u64 exponent) {
    auto result = F::one();
#pragma unroll 1
    for (; exponent != 0; exponent >>= 1, base = F::mul(base, base)) {
        if (exponent & 1) result = F::mul(result, base);
    }
    return result;
}

template <u32 MODULUS, u32 NON_RESIDUE>
struct Field31 : Reduced31<MODULUS> {
    using Base = Reduced31<MODULUS>;
    using Value = u32;
    static constexpr int DEGREE = 4;
    static constexpr u32 W = NON_RESIDUE;

    static INLINE Value one() { return Base::ONE; }

    static INLINE Value canonical(Value a) { return Base::trim(Base::trim(a)); }

    static INLINE Value neg(Value a) { return Base::sub(0, a); }

    static INLINE Value halve(Value a) { return (a >> 1) + (a & 1) * (MODULUS / 2 + 1); }

    static INLINE Value times_w(Value a) {
        constexpr u32 WORD = Base::word_of(W);
        return W == 3 ? Base::add(Base::add(a, a), a) : Base::mul(a, WORD);
    }

    // Zero gives zero.
    static INLINE Value inverse(Value a) { return power<Field31>(a, MODULUS - 2); }

    // The high word stays below P, which leaves room for two products.
    class Sum {
      public:
        INLINE void add(u32 a, u32 b) { keep(sum + u64{a} * b); }

        INLINE void add(u32 a, u32 b, u32 c, u32 d) { keep(sum + u64{a} * b + u64{c} * d); }

        INLINE u32 finish() const { return Base::reduce(sum); }

      private:
        INLINE void keep(u64 wide) {
            u32 low, high;
            asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(wide));
            asm("mov.b64 %0, {%1, %2};" : "=l"(sum) : "r"(low), "r"(Base::trim(high)));
        }

        u64 sum = 0;
    };
};

using BabyBear = Field31<0x78000001, 11>;
using KoalaBear = Field31<0x7f000001, 3>;

struct Goldilocks {
    using Base = provium::Goldilocks;
    using Value = u64;
    static constexpr u64 P = Base::P;
    static constexpr int DEGREE = 2;
    static constexpr u32 W = 7;

    static INLINE Value one() { return 1; }

    static INLINE Value canonical(Value a) { return Base::canonical(a); }

    static INLINE Value to_integer(Value a) { return a; }

    static INLINE Value sub(Value a, Value b) { return a < b ? a - b + P : a - b; }

    static INLINE Value add(Value a, Value b) { return sub(a, P - b); }

    static INLINE Value neg(Value a) { return sub(0, a); }

    // The factors may be any words.
    static INLINE Value mul(Value a, Value b) { return canonical(Base::mul(a, b)); }

    static INLINE Value halve(Value a) { return (a >> 1) + (a & 1 ? P / 2 + 1 : 0); }

    static INLINE Value times_w(Value a) { return mul(a, W); }

    // Zero gives zero.
    static INLINE Value inverse(Value a) { return power<Goldilocks>(a, P - 2); }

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

// An element of the extension: 16 bytes in every field, lowest coefficient first.
template <class F>
struct Extension {
    using Value = typename F::Value;
    static constexpr int DEGREE = F::DEGREE;

    Value at[DEGREE];

    // The element whose coefficient i is coefficient(i).
    template <class Coefficient>
    static INLINE Extension from(Coefficient coefficient) {
        Extension result;
        unrolled<DEGREE>([&](auto i) { result.at[i] = coefficient(i); });
        return result;
    }

    INLINE Extension operator+(const Extension& b) const {
        return from([&](int i) { return F::add(at[i], b.at[i]); });
    }

    INLINE Extension operator-(const Extension& b) const {
        return from([&](int i) { return F::sub(at[i], b.at[i]); });
    }

    INLINE Extension operator-(Value b) const {
        return from([&](int i) { return i == 0 ? F::sub(at[0], b) : at[i]; });
    }

    INLINE Extension operator*(Value b) const {
        return from([&](int i) { return F::mul(at[i], b); });
    }

    INLINE Extension operator*(const Extension& b) const {
        const Extension wrapped = from([&](int i) { return F::times_w(b.at[i]); });
        return from([&](int k) {
            const auto partner = [&](int i) {
                return (i <= k ? b : wrapped).at[(k - i + DEGREE) % DEGREE];
            };
            if constexpr (DEGREE == 2) {
                return F::add(F::mul(at[0], partner(0)), F::mul(at[1], partner(1)));
            } else {
                typename F::Dot dot;
                unrolled<DEGREE>([&](auto i) { dot.add(at[i], partner(i)); });
                return dot.finish();
            }
        });
    }

    INLINE Extension halve() const {
        return from([&](int i) { return F::halve(at[i]); });
    }

    // The product of the other conjugates. `norm` becomes this element times that.
    INLINE Extension adjugate(Value& norm) const {
        const auto difference = [](Value a, Value b, Value c, Value d) {
            return F::sub(F::mul(a, b), F::times_w(F::mul(c, d)));
        };
        const Extension flipped = from([&](int i) { return i % 2 ? F::neg(at[i]) : at[i]; });
        if constexpr (DEGREE == 2) {
            norm = difference(at[0], at[0], at[1], at[1]);
            return flipped;
        } else {
            // This product has no odd terms.
            const Extension even = *this * flipped;
            norm = difference(even.at[0], even.at[0], even.at[2], even.at[2]);
            return flipped * Extension{{even.at[0], 0, F::neg(even.at[2]), 0}};
        }
    }

    // Zero gives zero.
    INLINE Extension inverse() const {
        Value norm;
        const Extension others = adjugate(norm);
        return others * F::inverse(norm);
    }

    // Any number of products of an element with a base value, reduced once.
    class Sum {
      public:
        INLINE void add(const Extension& a, Value b) {
            unrolled<DEGREE>([&](auto i) { sums[i].add(a.at[i], b); });
        }

        INLINE void add(const Extension& a, Value b, const Extension& c, Value d) {
            unrolled<DEGREE>([&](auto i) { sums[i].add(a.at[i], b, c.at[i], d); });
        }

        INLINE Extension finish() const {
            return from([&](int i) { return sums[i].finish(); });
        }

      private:
        typename F::Sum sums[DEGREE];
    };
};

}  // namespace provium::stark
