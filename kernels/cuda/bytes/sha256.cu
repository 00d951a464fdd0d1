// SHA-256 as a hash for merkle/tree.cuh, a row to a thread. A state is a chaining value and an
// unfinished block, both as big-endian words. With `is_raw` a node has no block of padding.
#include "bytes/message.cuh"

namespace provium::bytes {

constexpr int BLOCK_WORDS = 16;
constexpr int ROUNDS = 64;

// The word after a message.
constexpr u32 END_MARK = 1u << 31;

// The small sigma functions of the message schedule.
template <int I, int J, int K>
CONSTEXPR u32 small_sigma(u32 word) {
    return (word >> I | word << (32 - I)) ^ (word >> J | word << (32 - J)) ^ word >> K;
}

struct RoundConstants {
    u32 plain[ROUNDS] = {0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1,
                         0x923f82a4, 0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3,
                         0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786,
                         0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
                         0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147,
                         0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13,
                         0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
                         0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
                         0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a,
                         0x5b9cca4f, 0x682e6ff3, 0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208,
                         0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    // Those plus the schedule of the block that pads a node.
    u32 padding[ROUNDS] = {END_MARK};

    constexpr RoundConstants() {
        u32* const w = padding;
        w[BLOCK_WORDS - 1] = 32 * BLOCK_WORDS;
        for (int i = BLOCK_WORDS; i < ROUNDS; ++i) {
            w[i] = w[i - 16] + small_sigma<7, 18, 3>(w[i - 15]) + w[i - 7] +
                   small_sigma<17, 19, 10>(w[i - 2]);
        }
        for (int i = 0; i < ROUNDS; ++i) w[i] += plain[i];
    }
};

static __constant__ RoundConstants CONSTANTS = RoundConstants();

struct Sha256 {
    using Digest = bytes::Digest;
    static constexpr int WIDTH = Digest::LEN + BLOCK_WORDS;
    using State = u32[WIDTH];

    static INLINE void start(State& state) {
        start_chain(state);
        unrolled<BLOCK_WORDS>([&](auto i) { block(state)[i] = 0; });
    }

    static INLINE void absorb(State& state, u64 cell, const Absorb& job, const Absorbs&) {
        u32* const words = block(state);
        const auto put = [&](int i, u32 word) { words[i] = swap_bytes(word); };
        RowReader row(cell, job);
        u32 filled = job.absorbed % BLOCK_WORDS;
        u32 mark = END_MARK;
        bool has_length = false;
#pragma unroll 1
        do {
            const u32 end = row.read<BLOCK_WORDS>(filled, put);
            filled = 0;
            if (end < BLOCK_WORDS) {
                if (job.digests == 0) break;
                unrolled<BLOCK_WORDS>([&](auto i) {
                    if (i >= end) words[i] = i == end ? mark : 0;
                });
                mark = 0;
                // If the length does not fit, the next block has no words and takes it.
                has_length = end < BLOCK_WORDS - 2;
                if (has_length) {
                    const u64 bits = 32 * (job.absorbed + job.words);
                    words[BLOCK_WORDS - 2] = bits >> 32;
                    words[BLOCK_WORDS - 1] = bits;
                }
            }
            compress_block<UNROLLED>(state, job.options);
        } while (!has_length);
    }

    static INLINE Digest digest(const State& state) {
        Digest digest;
        unrolled<Digest::LEN>([&](auto i) { digest.at[i] = swap_bytes(state[i]); });
        return digest;
    }

    static INLINE Digest compress(const Digest& left, const Digest& right, const Compress& job) {
        State state;
        start_chain(state);
        write_pair(block(state), left, right);
        swap_block(state);
        compress_block<LOOPED>(state, job.options);
        if (!job.options.is_raw) {
            const auto padding = [](int first, auto i) { return CONSTANTS.padding[first + i]; };
            run_rounds<LOOPED>(state, padding, job.options);
        }
        return digest(state);
    }

    static INLINE u64 sample(u64 candidate, const Grind& job) {
        State state;
        start(state);
        const u32 len = write_candidate(block(state), candidate, swap_bytes(END_MARK), job);
        swap_block(state);
        block(state)[BLOCK_WORDS - 1] = 8 * len;
        compress_block<LOOPED>(state, job.options);
        return last_bytes(digest(state));
    }

  private:
    // The groups of 16 rounds in one turn of their loop. Rows are faster without the loop, and a
    // tree's short launches with less code to fetch.
    static constexpr int UNROLLED = ROUNDS / BLOCK_WORDS;
    static constexpr int LOOPED = 1;

    static INLINE u32* block(State& state) { return state + Digest::LEN; }

    static INLINE void swap_block(State& state) {
        unrolled<BLOCK_WORDS>([&](auto i) { block(state)[i] = swap_bytes(block(state)[i]); });
    }

    template <int I, int J, int K>
    static INLINE u32 big_sigma(u32 word) {
        return xor3(rotate_right(word, I), rotate_right(word, J), rotate_right(word, K));
    }

    // The compression function, which takes the state's block into its chaining value. The schedule
    // overwrites the block.
    template <int UNROLL>
    static INLINE void compress_block(State& state, const Options& options) {
        u32* const w = block(state);
        const auto scheduled = [&](int first, auto i) {
            if (i == 0 && first > 0) {
                unrolled<BLOCK_WORDS>([&](auto j) {
                    w[j] = add(w[j], w[(j + 9) % 16], options);
                    w[j] = add(w[j], small_sigma<7, 18, 3>(w[(j + 1) % 16]), options);
                    w[j] = add(w[j], small_sigma<17, 19, 10>(w[(j + 14) % 16]), options);
                });
            }
            return w[i] + CONSTANTS.plain[first + i];
        };
        run_rounds<UNROLL>(state, scheduled, options);
    }

    // input(first, i) is the constant plus the scheduled word of round first + i, for i below 16.
    template <int UNROLL, class Input>
    static INLINE void run_rounds(State& state, Input input, const Options& options) {
        constexpr u32 CHOOSE = (A & B) | (~A & C);
        constexpr u32 MAJORITY = (A & B) | (A & C) | (B & C);
        u32 v[8];
        unrolled<8>([&](auto i) { v[i] = state[i]; });
#pragma unroll UNROLL
        for (int first = 0; first < ROUNDS; first += BLOCK_WORDS) {
            unrolled<BLOCK_WORDS>([&](auto i) {
                // The variables a to h stay in place, and their names move.
                const auto at = [&](int name) -> u32& { return v[(BLOCK_WORDS + name - i) % 8]; };
                u32 sum = add(at(7), input(first, i), options);
                sum = add(sum, logic<CHOOSE>(at(4), at(5), at(6)), options);
                sum = add(sum, big_sigma<6, 11, 25>(at(4)), options);
                at(3) = add(at(3), sum, options);
                sum = add(sum, logic<MAJORITY>(at(0), at(1), at(2)), options);
                at(7) = add(sum, big_sigma<2, 13, 22>(at(0)), options);
            });
        }
        unrolled<8>([&](auto i) { state[i] += v[i]; });
    }
};

}  // namespace provium::bytes

PROVIUM_BYTES_KERNELS(sha256, Sha256)
