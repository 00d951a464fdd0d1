// The steps of a FRI opening. Vectors hold elements of the extension, matrices are column-major,
// and rows are bit-reversed. Blocks have THREADS threads and no shared memory. kernels/src/fri.rs
// has the layouts of the arguments, and describes them.

#include "base/memory.cuh"
#include "field/stark.cuh"

namespace provium::fri {

constexpr u32 THREADS = 128;
constexpr u32 BYTES = 16;

struct Scalar {
    u64 words[2];

    template <class E>
    INLINE E get() const {
        E element;
        memcpy(&element, words, BYTES);
        return element;
    }
};

struct Invert {
    Scalar point;
    u64 output;
    u64 shift;
    u64 root;
    u64 log_len;
};

struct Columns {
    u64 address;
    u64 rows;
    u64 count;
};

struct Evaluate {
    Columns matrix;
    u64 inverses[2];
    Scalar offsets[2];
    u64 partials;
    u64 output;
    u64 chunk_rows;
    u64 chunks;
};

struct Reduce {
    Columns matrix;
    u64 inverses[2];
    Scalar scales[2];
    Scalar values[2];
    u64 powers;
    u64 output;
    u64 points;
};

struct Fold {
    Scalar beta;
    Scalar weight;
    u64 input;
    u64 addend;
    u64 output;
    u64 root;
    u64 log_len;
};

static_assert(sizeof(Invert) == 48 && sizeof(Evaluate) == 104);
static_assert(sizeof(Reduce) == 128 && sizeof(Fold) == 72);

INLINE u64 thread_index() {
    return u64{blockIdx.x} * THREADS + threadIdx.x;
}

template <class E>
INLINE E element(u64 vector, u64 index) {
    return load_data<E>(vector + index * BYTES);
}

template <class E>
INLINE E warp_sum(E a) {
#pragma unroll
    for (u32 distance = 16; distance > 0; distance /= 2) {
        a = a + E::from([&](int i) { return __shfl_xor_sync(~0u, a.at[i], distance); });
    }
    return a;
}

// A thread for each x of the coset writes 1 / (point - x).
template <class E>
INLINE void invert(const Invert& job) {
    const u64 index = thread_index();
    if (index >> job.log_len) return;
    const auto x = E::Base::mul(
        job.shift, power<typename E::Base>(job.root, reverse_bits(index, job.log_len)));
    store_data(job.output + index * BYTES, (job.point.get<E>() - x).inverse());
}

// A warp weighs a chunk of rows of E::DEGREE columns, for both points. The weights are eight times
// as large as a column, so neighbouring warps take the same rows, and find them in the cache.
template <class E>
INLINE void evaluate(const Evaluate& job) {
    using Value = typename E::Value;
    constexpr int GROUP = E::DEGREE;
    const Columns& matrix = job.matrix;
    const u64 warp = thread_index() / 32, groups = (matrix.count + GROUP - 1) / GROUP;
    const u64 chunk = warp / groups, first = warp % groups * GROUP;
    if (chunk >= job.chunks) return;
    u64 columns[GROUP];
    unrolled<GROUP>([&](auto c) {
        columns[c] =
            matrix.address + min(first + c, matrix.count - 1) * matrix.rows * sizeof(Value);
    });
    typename E::Sum sums[2][GROUP];
    const u64 start = chunk * job.chunk_rows;
#pragma unroll 2
    for (u32 offset = threadIdx.x % 32; offset < static_cast<u32>(job.chunk_rows); offset += 32) {
        const u32 row = start + offset;
        Value cells[GROUP];
        unrolled<GROUP>([&](auto c) { cells[c] = load_table<Value>(columns[c], row); });
        unrolled<2>([&](auto p) {
            const auto weight =
                load_table<E>(job.inverses[p], row) - job.offsets[p].template get<E>();
            unrolled<GROUP>([&](auto c) { sums[p][c].add(weight, cells[c]); });
        });
    }
    unrolled<2>([&](auto p) {
        unrolled<GROUP>([&](auto c) {
            const E sum = warp_sum(sums[p][c].finish());
            if (threadIdx.x % 32 != 0 || first + c >= matrix.count) return;
            store_data(job.partials + ((p * matrix.count + first + c) * job.chunks + chunk) * BYTES,
                       sum);
        });
    });
}

// A warp for each point and column adds the results of its chunks.
template <class E>
INLINE void total(const Evaluate& job) {
    const u64 index = thread_index() / 32;
    if (index >= 2 * job.matrix.count) return;
    E sum{};
    for (u64 chunk = threadIdx.x % 32; chunk < job.chunks; chunk += 32) {
        sum = sum + element<E>(job.partials, index * job.chunks + chunk);
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) store_data(job.output + index * BYTES, sum);
}

// A thread for each row combines its cells with the powers, and adds the quotient for each point.
template <class E>
INLINE void reduce(const Reduce& job) {
    using Value = typename E::Value;
    constexpr int BATCH = 16;
    const u64 row = thread_index(), column_bytes = job.matrix.rows * sizeof(Value);
    if (row >= job.matrix.rows) return;
    u64 cell = job.matrix.address + row * sizeof(Value), column = 0;
    const auto power = [&](int i) { return load_table<E>(job.powers + column * BYTES, i); };
    typename E::Sum sum;
#pragma unroll 1
    for (; column + BATCH <= job.matrix.count; column += BATCH) {
        Value cells[BATCH];
        unrolled<BATCH>([&](auto i) {
            cells[i] = load_data<Value>(cell);
            cell += column_bytes;
        });
        unrolled<BATCH / 2>([&](auto i) {
            sum.add(power(2 * i), cells[2 * i], power(2 * i + 1), cells[2 * i + 1]);
        });
    }
#pragma unroll 4
    for (; column < job.matrix.count; ++column, cell += column_bytes) {
        sum.add(power(0), load_table<Value>(cell, 0));
    }
    const E combined = sum.finish();
    E result = element<E>(job.output, row);
#pragma unroll 1
    for (u32 p = 0; p < job.points; ++p) {
        const auto difference = job.values[p].get<E>() - job.scales[p].get<E>() * combined;
        result = result + difference * element<E>(job.inverses[p], row);
    }
    store_data(job.output + row * BYTES, result);
}

// A thread for each output takes f(x) and f(-x) to f_even(x^2) + beta f_odd(x^2).
template <class E>
INLINE void fold(const Fold& job) {
    const u64 index = thread_index();
    if (index >> job.log_len) return;
    const auto low = element<E>(job.input, 2 * index), high = element<E>(job.input, 2 * index + 1);
    const auto inverse = power<typename E::Base>(job.root, reverse_bits(index, job.log_len));
    E result = (low + high + (low - high) * inverse * job.beta.get<E>()).halve();
    if (job.addend != 0) result = result + element<E>(job.addend, index) * job.weight.get<E>();
    store_data(job.output + index * BYTES, result);
}

}  // namespace provium::fri

#define PROVIUM_FRI_KERNEL(field, E, name, Job)                             \
    extern "C" __global__ void __launch_bounds__(provium::fri::THREADS)     \
        field##_fri_##name(const __grid_constant__ provium::fri::Job job) { \
        provium::fri::name<provium::E>(job);                                \
    }

#define PROVIUM_FRI(field, E)                        \
    PROVIUM_FRI_KERNEL(field, E, invert, Invert)     \
    PROVIUM_FRI_KERNEL(field, E, evaluate, Evaluate) \
    PROVIUM_FRI_KERNEL(field, E, total, Evaluate)    \
    PROVIUM_FRI_KERNEL(field, E, reduce, Reduce)     \
    PROVIUM_FRI_KERNEL(field, E, fold, Fold)

PROVIUM_FRI(babybear, BabyBear4)
PROVIUM_FRI(koalabear, KoalaBear4)
PROVIUM_FRI(goldilocks, Goldilocks2)
