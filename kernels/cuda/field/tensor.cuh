// Montgomery products by a factor that a whole warp shares, on the int8 tensor cores.
//
// For a 256-bit number a and a stored word w, a * w / 2^224 modulo p is the sum over a's 32 bytes
// of byte k times the constant w * 2^(8k - 224) mod p. Those constants are the rows of a 32 x 32
// matrix of bytes, so one matrix product gives the 32 column sums for each lane's number. Their
// total is below 2^13 p, and one ordinary Montgomery step divides it by the last 2^32. That takes 8
// wide multiplies. With w = 1 it is the reduction of any product, which otherwise takes 64.
//
// Shared memory: the first TENSOR_WARP_BYTES for each warp of the block.
#pragma once

#include "base/matrices.cuh"
#include "base/memory.cuh"
#include "field/limbs256.cuh"
#include "field/products.cuh"

namespace provium {

// A lane's share of the matrix of a factor: the right operands of four tiles of eight columns.
struct alignas(16) MatrixShare {
    u32 tiles[4][2];

    // The columns are dealt out so that each lane's sums are those of eight bytes in a row.
    static CONSTEXPR MatrixShare of(const Limbs256* rows, u32 lane) {
        MatrixShare share{};
        for (u32 i = 0; i < 32; ++i) {
            const u32 tile = i / 8, half = i / 4 % 2, byte = i % 4;
            const u32 column = 8 * (lane / 8) + 2 * tile + lane / 4 % 2;
            const u32 limb = rows[16 * half + 4 * (lane % 4) + byte].limb[column / 4];
            share.tiles[tile][half] |= (limb >> 8 * (column % 4) & 0xff) << 8 * byte;
        }
        return share;
    }
};

// A factor's matrix in memory: the first two tiles of each lane, and then the others.
struct alignas(16) FactorMatrix {
    u32 words[2][32][4];

    CONSTEXPR void set(u32 lane, const MatrixShare& share) {
        for (u32 i = 0; i < 8; ++i) words[i / 4][lane][i % 4] = share.tiles[i / 2][i % 2];
    }

    // The matrix must be in global memory, and no running kernel may write it. The loads are not
    // volatile, so the compiler keeps a share that a loop uses.
    INLINE MatrixShare share() const {
        MatrixShare share;
        unrolled<2>([&](auto half) {
            u32(&first)[2] = share.tiles[2 * half];
            u32(&second)[2] = share.tiles[2 * half + 1];
            asm("ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%4];"
                : "=r"(first[0]), "=r"(first[1]), "=r"(second[0]), "=r"(second[1])
                : "l"(__cvta_generic_to_global(words[half][threadIdx.x % 32])));
        });
        return share;
    }
};

// high + low * w / R modulo p, as a number from `high` to below high + p (1 + 2^-19), modulo R.
// `factor` is the matrix of w. All 32 lanes of a warp must call together.
template <class Prime>
INLINE Limbs256 tensor_product(const Limbs256& low, const MatrixShare& factor,
                               const Limbs256& high = {}) {
    const u32 lane = threadIdx.x % 32;
    const u32 numbers =
        __cvta_generic_to_shared(shared_memory<char>()) + threadIdx.x / 32 * TENSOR_WARP_BYTES;
    const u32 results = numbers + 2 * 512;
    unrolled<2>([&](auto half) {
        const u32* const row = low.limb + 4 * half;
        store_shared(numbers + 512 * half + 16 * lane, uint4{row[0], row[1], row[2], row[3]});
    });
    __syncwarp();

    // pairs[tile][k] has two columns, of 21 bits each, of the number of the lane 8k + lane / 4.
    u32 bytes[2][4], pairs[4][4];
    unrolled<2>([&](auto half) {
        matrices::load_fragments(bytes[half],
                                 numbers + lane / 16 * 512 + lane % 16 * 16 + 256 * half);
    });
    unrolled<8>([&](auto i) {
        constexpr int HALF = i / 4, TILE = i % 4;
        u32 sums[4];
        matrices::multiply(sums, bytes[HALF], factor.tiles[TILE]);
        pairs[TILE][2 * HALF] = sums[0] + (sums[1] << 8);
        pairs[TILE][2 * HALF + 1] = sums[2] + (sums[3] << 8);
    });
    // Eight columns make an even limb, an odd limb, and what overflows them.
    u32 parts[3][4];
    unrolled<4>([&](auto k) {
        parts[0][k] = carry::add_out(pairs[0][k], pairs[1][k] << 16);
        parts[1][k] =
            carry::add_through(pairs[2][k], __funnelshift_l(pairs[1][k], pairs[3][k], 16));
        parts[2][k] = carry::add_in(pairs[3][k] >> 16, 0);
    });
    unrolled<3>([&](auto part) { matrices::store_fragments(results + 512 * part, parts[part]); });
    __syncwarp();

    const uint4 even = load_shared<uint4>(results + 16 * lane);
    const uint4 odd = load_shared<uint4>(results + 512 + 16 * lane);
    const uint4 overflow = load_shared<uint4>(results + 1024 + 16 * lane);
    RunningSum<8> sum{{{even.x, odd.x}}, high};
    sum.even.limb[2] = carry::add_out(even.y, overflow.x);
    sum.even.limb[3] = carry::add_through(odd.y, 0);
    sum.even.limb[4] = carry::add_through(even.z, overflow.y);
    sum.even.limb[5] = carry::add_through(odd.z, 0);
    sum.even.limb[6] = carry::add_through(even.w, overflow.z);
    sum.even.limb[7] = carry::add_through(odd.w, 0);
    sum.odd.limb[7] = carry::add_in(sum.odd.limb[7], overflow.w);
    const auto& modulus = MODULUS<Prime>;
    sum.template add_row<false>(modulus.value, sum.even.limb[0] * modulus.negated_inverse.limb[0]);
    return sum.high_limbs();
}

namespace derive {

// The matrix of the word 1. Its last row is 2^24, and each other is the next one over 2^8.
CONSTEXPR FactorMatrix reduction_matrix(const Limbs256& p) {
    Limbs256 rows[32]{}, row{{1u << 24}};
    for (int k = 31; k >= 0; --k) {
        rows[k] = row;
        for (int bit = 0; bit < 8; ++bit) {
            if (row.limb[0] & 1) row = sum(row, p);
            for (int j = 0; j < 8; ++j) {
                row.limb[j] = row.limb[j] >> 1 | (j < 7 ? row.limb[j + 1] << 31 : 0);
            }
        }
    }
    FactorMatrix matrix{};
    for (u32 lane = 0; lane < 32; ++lane) matrix.set(lane, MatrixShare::of(rows, lane));
    return matrix;
}

}  // namespace derive

template <class Prime>
static __device__ const FactorMatrix REDUCTION_MATRIX = derive::reduction_matrix(Prime::VALUE);

// Montgomery reduction, with the bounds of `tensor_product`.
template <class Prime>
INLINE Limbs256 tensor_reduce(const Limbs<16>& a) {
    const MatrixShare one = REDUCTION_MATRIX<Prime>.share();
    return tensor_product<Prime>(limbs_of<8, 0>(a), one, limbs_of<8, 8>(a));
}

}  // namespace provium
