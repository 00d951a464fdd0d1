// The trace of Plonky3's Keccak AIR, column-major: a row for each round of each permutation.
//
// A thread makes one row, so a warp's stores are contiguous. It runs the earlier rounds of its
// permutation again, which takes less time than storing the row. No shared memory is used.

#include <provium/fields.cuh>

namespace {

using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 ROUNDS = 24;

// The lane at (x, y) has the index x + 5y.
struct State {
    u64 lane[25];
};

struct Job {
    const State* inputs;
    const u64* round_constants;
    void* trace;
    // Permutations past the inputs start from zero.
    u32 count;
    u32 rows;
};

__device__ u64 rotated(u64 lane, int bits) {
    return lane << bits | lane >> (64 - bits) % 64;
}

// Writes a row's cells from left to right.
template <class F>
struct Row {
    F* cell;
    u32 rows;

    __device__ void put(F value) {
        *cell = value;
        cell += rows;
    }

    __device__ void flag(bool is_set) { put(is_set ? F::one() : F::zero()); }

    __device__ void bits(u64 lane) {
#pragma unroll 8
        for (int z = 0; z < 64; ++z, lane >>= 1) flag(lane & 1);
    }

    __device__ void limbs(u64 lane) {
        for (int limb = 0; limb < 4; ++limb, lane >>= 16) put(F::from_integer(lane & 0xffff));
    }
};

// Stands for the rows of earlier rounds, which other threads write.
struct NoRow {
    __device__ void bits(u64) {}
    __device__ void limbs(u64) {}
};

template <class Cells>
__device__ __forceinline__ void theta(State& a, Cells& row) {
    u64 parity[5] = {}, change[5];
#pragma unroll
    for (int i = 0; i < 25; ++i) parity[i % 5] ^= a.lane[i];
#pragma unroll
    for (int x = 0; x < 5; ++x) {
        change[x] = parity[(x + 4) % 5] ^ rotated(parity[(x + 1) % 5], 1);
        row.bits(parity[x]);
    }
#pragma unroll
    for (int x = 0; x < 5; ++x) row.bits(parity[x] ^ change[x]);
#pragma unroll
    for (int i = 0; i < 25; ++i) row.bits(a.lane[i] ^= change[i % 5]);
}

// Each lane but the first moves one step along the one cycle of pi.
__device__ __forceinline__ State rho_pi(const State& a) {
    State b = a;
    int x = 1, y = 0;
#pragma unroll
    for (int step = 1; step <= 24; ++step) {
        const int next_y = (2 * x + 3 * y) % 5;
        b.lane[y + 5 * next_y] = rotated(a.lane[x + 5 * y], step * (step + 1) / 2 % 64);
        x = y;
        y = next_y;
    }
    return b;
}

template <class Cells>
__device__ __forceinline__ void round(State& a, u64 constant, Cells&& row) {
#pragma unroll
    for (u64 lane : a.lane) row.limbs(lane);
    theta(a, row);
    const State b = rho_pi(a);
    // Chi.
#pragma unroll
    for (int i = 0; i < 25; ++i) {
        const int plane = i / 5 * 5;
        a.lane[i] = b.lane[i] ^ (~b.lane[plane + (i + 1) % 5] & b.lane[plane + (i + 2) % 5]);
        row.limbs(a.lane[i]);
    }
    // Iota.
    row.bits(a.lane[0]);
    row.limbs(a.lane[0] ^= constant);
}

template <class F>
__device__ __forceinline__ void write_row(const Job& job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= job.rows) return;
    const u32 permutation = index / ROUNDS, own_round = index % ROUNDS;
    State state = {};
    if (permutation < job.count) state = job.inputs[permutation];

    Row<F> row{static_cast<F*>(job.trace) + index, job.rows};
    for (u32 step = 0; step < ROUNDS; ++step) row.flag(step == own_round);
    // The column `export`.
    row.flag(false);
#pragma unroll
    for (u64 lane : state.lane) row.limbs(lane);
#pragma unroll 1
    for (u32 step = 0; step < own_round; ++step) round(state, job.round_constants[step], NoRow{});
    round(state, job.round_constants[own_round], row);
}

}  // namespace

extern "C" __global__ void keccak_babybear(Job job) {
    write_row<provium::BabyBear>(job);
}

extern "C" __global__ void keccak_koalabear(Job job) {
    write_row<provium::KoalaBear>(job);
}

extern "C" __global__ void keccak_goldilocks(Job job) {
    write_row<provium::Goldilocks>(job);
}
