// One level of a sparse matrix-vector product, in the format of core's `SparseParts`.
//
// A thread adds up one run, of at most MAX_RUN terms or partial sums. Core checks the indices, but
// they come through a stream that anyone may implement, so a run ends at one that is out of range.
//
// Launch: a thread for each run, in blocks of THREADS, and no shared memory.

#include "base/memory.cuh"
#include "field/babybear.cuh"
#include "field/bls12_381.cuh"
#include "field/bn254.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"

namespace provium::sparse {

// kernels/src/sparse.rs mirrors this and documents each field.
struct Level {
    u64 runs;
    u64 count;
    u64 target;
    u64 terms;
    u64 coefficients;
    u64 input;
    u64 sums;
    u32 term_count;
    u32 coefficient_count;
    u32 input_count;
    u32 sum_count;
};
static_assert(sizeof(Level) == 72);

struct Run {
    u32 first;
    u32 len;
    u32 coefficient;
    u32 adds_sums;
};

enum Kind : u32 { PLUS, MINUS, STORED };

constexpr u32 THREADS = 128;
constexpr u32 MAX_RUN = 16;

template <class F, class Value = typename F::Value>
INLINE void multiply(const Level& level) {
    const u64 index = u64{blockIdx.x} * THREADS + threadIdx.x;
    if (index >= level.count) return;
    Run run = load_data<Run>(level.runs + index * sizeof(Run));
    const u64 source = run.adds_sums ? level.sums : level.input;
    const u32 source_count = run.adds_sums ? level.sum_count : level.input_count;
    const u32 end =
        min(run.first + min(run.len, MAX_RUN), run.adds_sums ? level.sum_count : level.term_count);
    Value total{};
#pragma unroll 1
    for (u32 i = run.first; i < end; ++i) {
        const u32 term = run.adds_sums ? i << 2 | PLUS : load_table<u32>(level.terms, i);
        if (term >> 2 >= source_count) break;
        Value value = load_data<Value>(source + u64{term >> 2} * sizeof(Value));
        if ((term & 3) == STORED) {
            if (run.coefficient >= level.coefficient_count) break;
            value = F::mul(value, load_table<Value>(level.coefficients, run.coefficient++));
        }
        total = (term & 3) == MINUS ? sub_stored<F>(total, value) : add_stored<F>(total, value);
    }
    store_data(level.target + index * sizeof(Value), total);
}

}  // namespace provium::sparse

#define PROVIUM_SPARSE(field, F)                                                        \
    extern "C" __global__ void __launch_bounds__(provium::sparse::THREADS)              \
        field##_multiply_sparse(const __grid_constant__ provium::sparse::Level level) { \
        provium::sparse::multiply<provium::F>(level);                                   \
    }

PROVIUM_SPARSE(babybear, BabyBear)
PROVIUM_SPARSE(koalabear, KoalaBear)
PROVIUM_SPARSE(goldilocks, Goldilocks)
PROVIUM_SPARSE(bn254, Bn254Fr)
PROVIUM_SPARSE(bls12_381, Bls12_381Fr)
