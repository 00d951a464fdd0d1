// Running sums and products in the five fields. Every result is canonical.

#include "field/goldilocks.cuh"
#include "field/monty256.cuh"
#include "field/reduced31.cuh"
#include "scan/scan.cuh"

namespace provium::scan {

template <u32 P>
struct Small : Reduced31<P> {
    using Value = u32;
    static INLINE Value one() { return Reduced31<P>::ONE; }
};

// Operands may be any words.
struct Medium {
    using Value = u64;
    static INLINE Value one() { return 1; }

    static INLINE Value add(Value a, Value b) {
        const Value x = Goldilocks::canonical(a), y = Goldilocks::P - Goldilocks::canonical(b);
        return x < y ? x - y + Goldilocks::P : x - y;
    }

    static INLINE Value mul(Value a, Value b) {
        return Goldilocks::canonical(Goldilocks::mul(a, b));
    }
};

template <class Prime>
struct Large {
    using Value = Limbs256;

    static INLINE Value add(const Value& a, const Value& b) {
        const Value sum = add_limbs(a, b);
        Value less;
        const bool borrowed = sub_limbs(less, sum, Prime::get().value);
        return select_limbs(borrowed, sum, less);
    }

    static INLINE Value mul(const Value& a, const Value& b) {
        return Monty256<Prime>::factor(Monty256<Prime>::mul(a, b));
    }
};

// In both of these, `one` is 2^256 modulo p.
struct Bn254 : Large<Bn254ScalarPrime> {
    static INLINE Value one() {
        return {{0x4ffffffb, 0xac96341c, 0x9f60cd29, 0x36fc7695, 0x7879462e, 0x666ea36f, 0x9a07df2f,
                 0x0e0a77c1}};
    }
};

struct Bls12_381 : Large<Bls12_381ScalarPrime> {
    static INLINE Value one() {
        return {{0xfffffffe, 0x00000001, 0x00034802, 0x5884b7fa, 0xecbc4ff5, 0x998c4fef, 0xacc5056f,
                 0x1824b159}};
    }
};

template <class F>
struct Sum {
    using Value = typename F::Value;
    static INLINE Value identity() { return {}; }
    static INLINE Value combine(const Value& a, const Value& b) { return F::add(a, b); }
};

template <class F>
struct Product {
    using Value = typename F::Value;
    static INLINE Value identity() { return F::one(); }
    static INLINE Value combine(const Value& a, const Value& b) { return F::mul(a, b); }
};

}  // namespace provium::scan

#define PROVIUM_FIELD_SCANS(field, F)                               \
    PROVIUM_SCAN(field##_sum, provium::scan::Sum<provium::scan::F>) \
    PROVIUM_SCAN(field##_product, provium::scan::Product<provium::scan::F>)

PROVIUM_FIELD_SCANS(babybear, Small<0x78000001>)
PROVIUM_FIELD_SCANS(koalabear, Small<0x7f000001>)
PROVIUM_FIELD_SCANS(goldilocks, Medium)
PROVIUM_FIELD_SCANS(bn254, Bn254)
PROVIUM_FIELD_SCANS(bls12_381, Bls12_381)
