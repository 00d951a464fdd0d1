// Running sums and products in the five fields. Every result is canonical.

#include "field/babybear.cuh"
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"
#include "scan/scan.cuh"

namespace provium::scan {

template <class F>
struct Sum {
    using Value = typename F::Value;
    static INLINE Value identity() { return {}; }
    static INLINE Value combine(const Value& a, const Value& b) { return add_stored<F>(a, b); }
};

template <class F>
struct Product {
    using Value = typename F::Value;
    static INLINE Value identity() { return F::one(); }
    static INLINE Value combine(const Value& a, const Value& b) { return F::mul(a, b); }
};

}  // namespace provium::scan

#define PROVIUM_FIELD_SCANS(field, F)                         \
    PROVIUM_SCAN(field##_sum, provium::scan::Sum<provium::F>) \
    PROVIUM_SCAN(field##_product, provium::scan::Product<provium::F>)

PROVIUM_FIELD_SCANS(babybear, BabyBear)
PROVIUM_FIELD_SCANS(koalabear, KoalaBear)
PROVIUM_FIELD_SCANS(goldilocks, Goldilocks)
PROVIUM_FIELD_SCANS(bn254, Bn254Fr)
PROVIUM_FIELD_SCANS(bls12_381, Bls12_381Fr)
