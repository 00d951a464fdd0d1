// ChaCha's block function, with a 64-bit counter and a 64-bit nonce.
#pragma once

#include "base/base.cuh"

namespace provium::chacha {

constexpr int BLOCK_WORDS = 16;

// kernels/src/masks.rs mirrors this and documents each field.
struct KeyStream {
    u32 key[8];
    u64 nonce;
    u64 rounds;
};

template <int A, int B, int C, int D>
INLINE void quarter_round(u32 (&x)[BLOCK_WORDS]) {
    const auto step = [](u32& sum, u32 addend, u32& rotated, u32 bits) {
        sum += addend;
        rotated ^= sum;
        rotated = __funnelshift_l(rotated, rotated, bits);
    };
    step(x[A], x[B], x[D], 16);
    step(x[C], x[D], x[B], 12);
    step(x[A], x[B], x[D], 8);
    step(x[C], x[D], x[B], 7);
}

// Writes block `counter` of the key stream to `words`.
INLINE void block(const KeyStream& stream, u64 counter, u32 (&words)[BLOCK_WORDS]) {
    // "expand 32-byte k".
    u32 input[BLOCK_WORDS] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
    unrolled<8>([&](int i) { input[4 + i] = stream.key[i]; });
    input[12] = counter;
    input[13] = counter >> 32;
    input[14] = stream.nonce;
    input[15] = stream.nonce >> 32;

    unrolled<BLOCK_WORDS>([&](int i) { words[i] = input[i]; });
#pragma unroll 1
    for (u32 left = stream.rounds; left != 0; left -= 2) {
        quarter_round<0, 4, 8, 12>(words);
        quarter_round<1, 5, 9, 13>(words);
        quarter_round<2, 6, 10, 14>(words);
        quarter_round<3, 7, 11, 15>(words);
        quarter_round<0, 5, 10, 15>(words);
        quarter_round<1, 6, 11, 12>(words);
        quarter_round<2, 7, 8, 13>(words);
        quarter_round<3, 4, 9, 14>(words);
    }
    unrolled<BLOCK_WORDS>([&](int i) { words[i] += input[i]; });
}

}  // namespace provium::chacha
