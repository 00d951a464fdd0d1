// The tensor cores' product of byte matrices, and the moves between shared memory and its operands.
// All 32 lanes of a warp must call together. Addresses are in the shared window.
//
// A *fragment* is an 8 x 4 matrix of words, of which lane l holds row l / 4 and column l % 4.
#pragma once

#include "base/base.cuh"

namespace provium {

// The shared memory through which a warp's operands pass: two rows of four words for each lane on
// the way in, and three on the way out.
constexpr u32 TENSOR_WARP_BYTES = 5 * 512;

}  // namespace provium

namespace provium::matrices {

// Loads four fragments. Lane l gives the address of row l % 8 of fragment l / 8.
INLINE void load_fragments(u32 (&words)[4], u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
}

// Stores four fragments as 32 consecutive rows from `rows` on.
INLINE void store_fragments(u32 rows, const u32 (&words)[4]) {
    const u32 lane = threadIdx.x % 32;
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(rows + 16 * lane),
        "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
        : "memory");
#else
    unrolled<4>([&](auto i) {
        asm volatile("st.shared.u32 [%0], %1;" ::"r"(rows + 128 * i + 4 * lane), "r"(words[i])
                     : "memory");
    });
#endif
}

// The product of 16 x 32 and 32 x 8 unsigned bytes. `a` has the upper and lower rows of the first
// 16 columns, then of the others. `b` has the transposes of the first and the last 16 rows. Lane l
// gets the columns 2 (l % 4) and the next, of the rows l / 4 and l / 4 + 8.
INLINE void multiply(u32 (&sums)[4], const u32 (&a)[4], const u32 (&b)[2]) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {0, 0, 0, 0};"
        : "=r"(sums[0]), "=r"(sums[1]), "=r"(sums[2]), "=r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

}  // namespace provium::matrices
