// Kernels as a user writes them, with a thread for each element and no shared memory.

// A user's own macro of this name must survive the header.
#define INLINE inline

#include <provium/fields.cuh>

namespace {

template <class F>
struct Pair {
    const F* input;
    F* output;
    unsigned int len;
};

INLINE __device__ unsigned int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

// Uses every operation that all the fields have.
template <class F>
__device__ void formula(const Pair<F>& job) {
    const unsigned int i = thread_index();
    if (i >= job.len) return;
    const F x = job.input[i];
    F y = job.output[i];
    const F flags = (x == y ? F::one() : F::zero()) + (x != -x ? x : F::one());
    y *= x.pow(5);
    y += (x - F::one()).inverse();
    y -= F::from_integer(0xffffffff - i) * flags;
    job.output[i] = y;
}

}  // namespace

#define FORMULA(field)                                                     \
    extern "C" __global__ void formula_##field(Pair<provium::field> job) { \
        formula(job);                                                      \
    }

FORMULA(BabyBear)
FORMULA(KoalaBear)
FORMULA(Goldilocks)
FORMULA(Bn254Fr)
FORMULA(Bls12_381Fr)

// Adds the square of each input to the output.
extern "C" __global__ void add_squares(Pair<provium::KoalaBear> job) {
    const unsigned int i = thread_index();
    if (i >= job.len) return;
    const auto x = provium::KoalaBear::from_integer(job.input[i].to_integer());
    job.output[i] += x * x;
}

extern "C" int launch_add_squares(cudaStream_t stream, const provium::KoalaBear* input,
                                  provium::KoalaBear* output, unsigned int len) {
    add_squares<<<(len + 127) / 128, 128, 0, stream>>>({input, output, len});
    return cudaGetLastError();
}
