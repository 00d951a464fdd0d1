// Running sums and products in the five fields. Every result is canonical.

#include "scan/scan.cuh"
#include "vector/fields.cuh"

namespace provium::scan {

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

#define PROVIUM_FIELD_SCANS(field, F)                                 \
    PROVIUM_SCAN(field##_sum, provium::scan::Sum<provium::vector::F>) \
    PROVIUM_SCAN(field##_product, provium::scan::Product<provium::vector::F>)

PROVIUM_FIELD_SCANS(babybear, Small<0x78000001>)
PROVIUM_FIELD_SCANS(koalabear, Small<0x7f000001>)
PROVIUM_FIELD_SCANS(goldilocks, Medium)
PROVIUM_FIELD_SCANS(bn254, Bn254)
PROVIUM_FIELD_SCANS(bls12_381, Bls12_381)
