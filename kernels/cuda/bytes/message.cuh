// What the hashes of bytes share. Their messages and digests are little-endian 32-bit words: one
// for an element of a 31-bit field, and two for one of Goldilocks. So a kernel serves all three
// fields.
#pragma once

#include "bytes/params.cuh"
#include "field/goldilocks.cuh"
#include "merkle/tree.cuh"

namespace provium::bytes {

using Digest = merkle::Digest<u32>;

INLINE u32 rotate_right(u32 word, int bits) {
    return __funnelshift_r(word, word, bits);
}

INLINE u32 swap_bytes(u32 word) {
    return __byte_perm(word, 0, 0x0123);
}

// Any function of three bits, bit by bit. TABLE is its value at A, B and C.
constexpr u32 A = 0xf0, B = 0xcc, C = 0xaa;
template <u32 TABLE>
INLINE u32 logic(u32 a, u32 b, u32 c) {
    u32 result;
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
    return result;
}

INLINE u32 xor3(u32 a, u32 b, u32 c) {
    return logic<A ^ B ^ C>(a, b, c);
}

// Logic, shifts and sums share one pipe, which limits these hashes. A product with a 1 that the
// compiler cannot see takes a sum to the multiplier's pipe.
INLINE u32 add(u32 a, u32 b, const Options& options) {
    asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(options.one), "r"(b));
    return a;
}

// The words of one row's cells, block by block.
class RowReader {
  public:
    INLINE RowReader(u64 cell, const Absorb& job) : job(job), cell(cell), left(job.words) {}

    INLINE bool is_empty() const { return left == 0; }

    // Calls put(i, word) for i from `filled` on, until the block or the cells end. Returns the next
    // i.
    template <int BLOCK_WORDS, class Put>
    INLINE u32 read(u32 filled, Put put) {
        if (filled == 0 && left >= BLOCK_WORDS) {
            read_range<BLOCK_WORDS>(0, BLOCK_WORDS, put);
            return BLOCK_WORDS;
        }
        const u32 count = min(left, u64{BLOCK_WORDS - filled});
        if (count > 0) read_range<BLOCK_WORDS>(filled, count, put);
        return filled + count;
    }

  private:
    const Absorb& job;
    u64 cell;
    u64 left;

    // Loads `count` cells into `cells` from `first` on. The other places get the nearest of them,
    // so that no load has a condition, and all start before any is used.
    template <class Cell, int LEN>
    INLINE void load_range(Cell (&cells)[LEN], u32 first, u32 count) {
        // A row-major block takes fewer and wider loads, which BLAKE3 would otherwise wait for.
        if constexpr (sizeof(cells) % 16 == 0) {
            const bool is_aligned = (cell | job.input.row_bytes) % 16 == 0;
            if (count == LEN && job.input.column_bytes == sizeof(Cell) && is_aligned) {
                struct Block {
                    Cell at[LEN];
                };
                const Block block = load_data<Block>(cell);
                unrolled<LEN>([&](auto i) { cells[i] = block.at[i]; });
                cell += sizeof(Block);
                return;
            }
        }
        unrolled<LEN>([&](auto i) {
            cells[i] = load_data<Cell>(cell);
            if (i - first < count - 1) cell += job.input.column_bytes;
        });
        cell += job.input.column_bytes;
    }

    template <int BLOCK_WORDS, class Put>
    INLINE void read_range(u32 first, u32 count, Put put) {
        u32 words[BLOCK_WORDS];
        if (job.is_goldilocks) {
            u64 cells[BLOCK_WORDS / 2];
            load_range(cells, first / 2, count / 2);
            unrolled<BLOCK_WORDS / 2>([&](auto i) {
                const u64 value = Goldilocks::canonical(cells[i]);
                words[2 * i] = value;
                words[2 * i + 1] = value >> 32;
            });
        } else {
            load_range(words, first, count);
        }
        unrolled<BLOCK_WORDS>([&](auto i) {
            if (i - first < count) put(i, words[i]);
        });
        left -= count;
    }
};

// Writes the first 11 words of a block: the seed, the candidate's stored word, and then `padding`.
// Returns the bytes before that.
INLINE u32 write_candidate(u32* block, u64 candidate, u32 padding, const Grind& job) {
    const bool is_goldilocks = job.modulus == 0;
    unrolled<8>([&](auto i) { block[i] = job.seed[i]; });
    block[8] = is_goldilocks ? candidate : (candidate << 32) % job.modulus;
    block[9] = is_goldilocks ? candidate >> 32 : padding;
    block[10] = is_goldilocks ? padding : 0;
    return is_goldilocks ? 40 : 36;
}

// A digest's last eight bytes, as a big-endian integer.
INLINE u64 last_bytes(const Digest& digest) {
    return u64{swap_bytes(digest.at[6])} << 32 | swap_bytes(digest.at[7]);
}

// The digest in a state's first words.
INLINE Digest first_words(const u32* state) {
    Digest digest;
    unrolled<Digest::LEN>([&](auto i) { digest.at[i] = state[i]; });
    return digest;
}

// Writes two digests next to each other.
INLINE void write_pair(u32* block, const Digest& left, const Digest& right) {
    unrolled<Digest::LEN>([&](auto i) {
        block[i] = left.at[i];
        block[Digest::LEN + i] = right.at[i];
    });
}

// The initial value of SHA-256 and of BLAKE3.
CONSTEXPR u32 initial_word(int i) {
    constexpr u32 WORDS[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                             0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    return WORDS[i];
}

INLINE void start_chain(u32* chain) {
    unrolled<8>([&](auto i) { chain[i] = initial_word(i); });
}

}  // namespace provium::bytes

#define PROVIUM_BYTES_KERNEL(hash, name, Job, Hash)                        \
    extern "C" __global__ void __launch_bounds__(provium::merkle::THREADS) \
        hash##_##name(const __grid_constant__ provium::bytes::Job job) {   \
        provium::follow_previous_kernel();                                 \
        provium::merkle::name<provium::bytes::Hash>(job);                  \
    }

// The kernels of merkle/tree.cuh for one hash.
#define PROVIUM_BYTES_KERNELS(hash, Hash)                \
    PROVIUM_BYTES_KERNEL(hash, absorb, Absorbs, Hash)    \
    PROVIUM_BYTES_KERNEL(hash, compress, Compress, Hash) \
    PROVIUM_BYTES_KERNEL(hash, grind, Grind, Hash)
