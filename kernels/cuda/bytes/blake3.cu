// BLAKE3 as a hash for merkle/tree.cuh, a row to a thread.
//
// A state is a chaining value and an unfinished block. A row of several chunks also has a stack, in
// the columns of `states` after those: entry l is the digest of 2^l chunks that wait for their
// right sibling.
#include "bytes/message.cuh"

namespace provium::bytes {

// The word of the block that takes place i in a round.
CONSTEXPR int schedule(int round, int i) {
    constexpr int PERMUTATION[] = {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8};
    return round == 0 ? i : schedule(round - 1, PERMUTATION[i]);
}

struct Blake3 {
    using Digest = bytes::Digest;
    static constexpr int BLOCK_WORDS = 16;
    static constexpr int WIDTH = Digest::LEN + BLOCK_WORDS;
    using State = u32[WIDTH];

    static INLINE void start(State& state) {
        start_chain(state);
        unrolled<BLOCK_WORDS>([&](auto i) { block(state)[i] = 0; });
    }

    static INLINE void absorb(State& state, u64 cell, const Absorb& job, const Absorbs&) {
        const bool ends = job.digests != 0;
        const auto put = [&](int i, u32 word) { block(state)[i] = word; };
        RowReader row(cell, job);
        u32 filled = job.absorbed % BLOCK_WORDS;
        u64 index = job.absorbed / BLOCK_WORDS;
#pragma unroll 1
        do {
            const u32 end = row.read<BLOCK_WORDS>(filled, put);
            if (end < BLOCK_WORDS) {
                if (!ends) break;
                unrolled<BLOCK_WORDS>([&](auto i) { put(i, i < end ? block(state)[i] : 0); });
            }
            const u64 chunk = index / CHUNK_BLOCKS;
            const bool is_last = ends && row.is_empty();
            u32 flags = index % CHUNK_BLOCKS == 0 ? CHUNK_START : 0;
            if (is_last || index % CHUNK_BLOCKS == CHUNK_BLOCKS - 1) flags |= CHUNK_END;
            if (is_last && chunk == 0) flags |= ROOT;
            compress_block(state, chunk, 4 * end, flags, job.options);
            if (flags & CHUNK_END) join_subtrees(state, chunk, is_last, job);
            filled = 0;
            ++index;
        } while (!row.is_empty());
    }

    static INLINE Digest digest(const State& state) { return first_words(state); }

    static INLINE Digest compress(const Digest& left, const Digest& right, const Compress& job) {
        State state;
        start_chain(state);
        write_pair(block(state), left, right);
        compress_block(state, 0, 4 * BLOCK_WORDS, ONLY_BLOCK, job.options);
        return digest(state);
    }

    static INLINE u64 sample(u64 candidate, const Grind& job) {
        State state;
        start(state);
        const u32 len = write_candidate(block(state), candidate, 0, job);
        compress_block(state, 0, len, ONLY_BLOCK, job.options);
        return last_bytes(digest(state));
    }

  private:
    static constexpr u32 CHUNK_BLOCKS = 16;
    static constexpr u32 CHUNK_START = 1;
    static constexpr u32 CHUNK_END = 2;
    static constexpr u32 PARENT = 4;
    static constexpr u32 ROOT = 8;
    static constexpr u32 ONLY_BLOCK = CHUNK_START | CHUNK_END | ROOT;

    static INLINE u32* block(State& state) { return state + Digest::LEN; }

    // Joins the chaining value of `chunk` with each subtree that it completes, and pushes the
    // result. The last chunk joins them all, and leaves the root.
    static INLINE void join_subtrees(State& state, u64 chunk, bool is_last, const Absorb& job) {
        const u64 step = job.states.column_bytes;
        u64 entry = job.states.row(merkle::thread_index()) + WIDTH * step;
        u64 waiting = is_last ? chunk : chunk & ~(chunk + 1);
#pragma unroll 1
        for (; waiting != 0; waiting /= 2, entry += Digest::LEN * step) {
            if (waiting % 2 == 0) continue;
            Digest left;
            unrolled<Digest::LEN>([&](auto i) { left.at[i] = load_data<u32>(entry + i * step); });
            write_pair(block(state), left, digest(state));
            start_chain(state);
            const u32 flags = is_last && waiting == 1 ? PARENT | ROOT : PARENT;
            compress_block(state, 0, 4 * BLOCK_WORDS, flags, job.options);
        }
        if (is_last) return;
        unrolled<Digest::LEN>([&](auto i) { store_data(entry + i * step, state[i]); });
        start_chain(state);
    }

    // The compression function, which takes the state's block into its chaining value.
    static INLINE void compress_block(State& state, u64 counter, u32 len, u32 flags,
                                      const Options& options) {
        u32 v[16];
        unrolled<8>([&](auto i) { v[i] = state[i]; });
        unrolled<4>([&](auto i) { v[8 + i] = initial_word(i); });
        v[12] = counter;
        v[13] = counter >> 32;
        v[14] = len;
        v[15] = flags;
        // Each round has the function G for four columns and four diagonals, and G has two halves.
        unrolled<7 * 16>([&](auto step) {
            constexpr int WORD = schedule(step / 16, step % 16);
            constexpr bool IS_FIRST_HALF = step % 2 == 0;
            constexpr int COLUMN = step / 2 % 4;
            constexpr int SLANT = step / 8 % 2;
            u32& a = v[COLUMN];
            u32& b = v[4 + (COLUMN + SLANT) % 4];
            u32& c = v[8 + (COLUMN + 2 * SLANT) % 4];
            u32& d = v[12 + (COLUMN + 3 * SLANT) % 4];
            a = add(add(a, block(state)[WORD], options), b, options);
            d = rotate_right(d ^ a, IS_FIRST_HALF ? 16 : 8);
            c = add(c, d, options);
            b = rotate_right(b ^ c, IS_FIRST_HALF ? 12 : 7);
        });
        unrolled<8>([&](auto i) { state[i] = v[i] ^ v[8 + i]; });
    }
};

}  // namespace provium::bytes

PROVIUM_BYTES_KERNELS(blake3, Blake3)
