// The trace of Plonky3's vectorised Poseidon2 AIR over KoalaBear, column-major: width 16, and the
// S-box x^3 without registers.
//
// A thread makes one permutation. The grid's y is its place in the row, so a warp's stores are
// contiguous. No shared memory is used.

#include <provium/fields.cuh>

namespace {

using F = provium::KoalaBear;
using u32 = unsigned int;

constexpr int WIDTH = 16;

struct State {
    F element[WIDTH];
};

struct Job {
    const State* inputs;
    // The internal layer's diagonal, and then the round constants in the order of their use.
    const F* constants;
    F* trace;
    u32 rows;
    u32 half_full_rounds;
    u32 partial_rounds;
};

// Writes a permutation's cells from left to right.
struct Cells {
    F* cell;
    u32 rows;

    __device__ void put(F value) {
        *cell = value;
        cell += rows;
    }

    __device__ void put(const State& state) {
#pragma unroll
        for (F value : state.element) put(value);
    }
};

__device__ F cubed(F x) {
    return x * x * x;
}

// The circulant matrix (2, 3, 1, 1) on each four elements, and then each four gain the sum of all.
__device__ __forceinline__ void external_layer(State& state) {
    F sums[4] = {F::zero(), F::zero(), F::zero(), F::zero()};
#pragma unroll
    for (int start = 0; start < WIDTH; start += 4) {
        F* four = state.element + start;
        const F x[4] = {four[0], four[1], four[2], four[3]};
        const F total = x[0] + x[1] + x[2] + x[3];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            four[i] = total + x[i] + x[(i + 1) % 4] + x[(i + 1) % 4];
            sums[i] += four[i];
        }
    }
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) state.element[i] += sums[i % 4];
}

__device__ __forceinline__ void internal_layer(State& state, const F* diagonal) {
    F sum = F::zero();
#pragma unroll
    for (F value : state.element) sum += value;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) state.element[i] = state.element[i] * diagonal[i] + sum;
}

__device__ __forceinline__ void full_rounds(State& state, u32 count, const F*& constant,
                                            Cells& cells) {
#pragma unroll 1
    for (u32 round = 0; round < count; ++round) {
#pragma unroll
        for (F& value : state.element) value = cubed(value + *constant++);
        external_layer(state);
        cells.put(state);
    }
}

}  // namespace

extern "C" __global__ void poseidon2(Job job) {
    const u32 row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= job.rows) return;
    const size_t columns = WIDTH * (1 + 2 * job.half_full_rounds) + job.partial_rounds;
    Cells cells{job.trace + blockIdx.y * columns * job.rows + row, job.rows};
    State state = job.inputs[size_t{row} * gridDim.y + blockIdx.y];
    const F* constant = job.constants + WIDTH;

    cells.put(state);
    external_layer(state);
    full_rounds(state, job.half_full_rounds, constant, cells);
#pragma unroll 1
    for (u32 round = 0; round < job.partial_rounds; ++round) {
        state.element[0] = cubed(state.element[0] + *constant++);
        cells.put(state.element[0]);
        internal_layer(state, job.constants);
    }
    full_rounds(state, job.half_full_rounds, constant, cells);
}
