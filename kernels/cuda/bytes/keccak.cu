// Keccak-f[1600] as a hash for merkle/tree.cuh, a state to a thread, with each lane in two words.
//
// Keccak-256 adds each block to the state, and pads the message. With `is_raw` this is Plonky3's
// padding-free sponge, in which lanes overwrite the state. The rate and the digest are the same.
#include "bytes/message.cuh"

namespace provium::bytes {

constexpr int ROUNDS = 24;

struct RoundConstants {
    u64 at[ROUNDS];

    // Bit 2^j - 1 of each is the next output of the specification's shift register.
    constexpr RoundConstants() : at{} {
        u32 bits = 1;
        for (int step = 0; step < 7 * ROUNDS; ++step) {
            at[step / 7] |= u64{bits & 1} << ((1 << step % 7) - 1);
            bits = bits << 1 ^ (bits >> 7) * 0x171;
        }
    }
};

static __constant__ RoundConstants IOTA = RoundConstants();

// The left rotation of lane x + 5y.
CONSTEXPR int rho(int lane) {
    constexpr int BITS[] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                            25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};
    return BITS[lane];
}

struct Keccak {
    using Digest = bytes::Digest;
    static constexpr int WIDTH = 50;
    using State = u32[WIDTH];

    static INLINE void start(State& state) {
        unrolled<WIDTH>([&](auto i) { state[i] = 0; });
    }

    // A block that is not full waits in the state, unless the row ends with it.
    static INLINE void absorb(State& state, u64 cell, const Absorb& job, const Absorbs&) {
        const bool ends = job.digests != 0;
        const u32 kept = job.options.is_raw ? 0 : ~0u;
        const auto put = [&](int i, u32 word) { state[i] = (state[i] & kept) ^ word; };
        RowReader row(cell, job);
        u32 filled = job.absorbed % RATE;
        u32 end;
#pragma unroll 1
        do {
            end = row.read<RATE>(filled, put);
            filled = 0;
            if (end < RATE) {
                if (!ends || (job.options.is_raw && end == 0)) break;
                finish_block(state, end, job.options);
            }
            permute(state);
        } while (end == RATE);
    }

    static INLINE Digest digest(const State& state) { return first_words(state); }

    static INLINE Digest compress(const Digest& left, const Digest& right, const Compress& job) {
        State state = {};
        write_pair(state, left, right);
        finish_block(state, 2 * Digest::LEN, job.options);
        permute(state);
        return digest(state);
    }

    static INLINE u64 sample(u64 candidate, const Grind& job) {
        State state = {};
        write_candidate(state, candidate, FIRST_PADDING, job);
        state[RATE - 1] = LAST_PADDING;
        permute(state);
        return last_bytes(digest(state));
    }

  private:
    static constexpr int RATE = 34;
    static constexpr u32 FIRST_PADDING = 1;
    static constexpr u32 LAST_PADDING = 1u << 31;

    // Ends a message whose last block has `end` words. The padding-free sponge only fills its last
    // lane with zeros.
    static INLINE void finish_block(State& state, u32 end, const Options& options) {
        unrolled<RATE>([&](auto i) {
            if (i != end) return;
            const u32 raw = i % 2 == 0 ? state[i] : 0;
            state[i] = options.is_raw ? raw : state[i] ^ FIRST_PADDING;
        });
        if (!options.is_raw) state[RATE - 1] ^= LAST_PADDING;
    }

    struct Lane {
        u32 low;
        u32 high;
    };

    template <int BITS>
    static INLINE Lane rotate_left(Lane a) {
        if constexpr (BITS >= 32) return rotate_left<BITS - 32>({a.high, a.low});
        return {__funnelshift_l(a.high, a.low, BITS), __funnelshift_l(a.low, a.high, BITS)};
    }

    template <u32 TABLE>
    static INLINE Lane combine(Lane a, Lane b, Lane c) {
        return {logic<TABLE>(a.low, b.low, c.low), logic<TABLE>(a.high, b.high, c.high)};
    }

    static INLINE void permute(State& state) {
        constexpr u32 XOR = A ^ B ^ C;
        constexpr u32 CHI = A ^ (~B & C);
        const auto lane = [&](int i) { return Lane{state[2 * i], state[2 * i + 1]}; };
#pragma unroll 2
        for (int round = 0; round < ROUNDS; ++round) {
            Lane parity[5], turned[5], moved[25];
            unrolled<5>([&](auto x) {
                const Lane three = combine<XOR>(lane(x), lane(x + 5), lane(x + 10));
                parity[x] = combine<XOR>(three, lane(x + 15), lane(x + 20));
                turned[x] = rotate_left<1>(parity[x]);
            });
            // Theta, rho and pi.
            unrolled<25>([&](auto i) {
                constexpr int X = i % 5;
                constexpr int Y = i / 5;
                const Lane mixed = combine<XOR>(lane(i), parity[(X + 4) % 5], turned[(X + 1) % 5]);
                moved[Y + 5 * ((2 * X + 3 * Y) % 5)] = rotate_left<rho(i)>(mixed);
            });
            unrolled<25>([&](auto i) {
                const Lane* const row = moved + i / 5 * 5;
                const Lane next = combine<CHI>(moved[i], row[(i + 1) % 5], row[(i + 2) % 5]);
                state[2 * i] = next.low;
                state[2 * i + 1] = next.high;
            });
            state[0] ^= IOTA.at[round];
            state[1] ^= IOTA.at[round] >> 32;
        }
    }
};

}  // namespace provium::bytes

PROVIUM_BYTES_KERNELS(keccak, Keccak)
