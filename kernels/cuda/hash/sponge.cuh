// A hash for merkle/tree.cuh, made of a permutation of field elements as Plonky3 makes it: rows go
// through a padding-free sponge in overwrite mode, nodes through the truncated permutation, and
// candidates for a proof of work through the duplex challenger.
//
// A permutation gives its field `F`, its `WIDTH`, and permute(state, rounds).
#pragma once

#include "merkle/tree.cuh"

namespace provium::hash {

template <class Permutation>
struct Sponge {
    using F = typename Permutation::F;
    using Value = typename F::Value;
    using Digest = merkle::Digest<Value>;
    static constexpr int WIDTH = Permutation::WIDTH;
    using State = Value[WIDTH];

    static INLINE void start(State& state) {
        unrolled<WIDTH>([&](auto i) { state[i] = 0; });
    }

    // A block that is not full waits in the state, unless the row ends with it.
    static INLINE void absorb(State& state, u64 cell, const merkle::Absorb& job,
                              const merkle::Absorbs& all) {
        constexpr int RATE = WIDTH - Digest::LEN;
        u64 left = job.columns;
        u32 filled = job.filled;
#pragma unroll 1
        do {
            if (filled == 0 && left >= RATE) {
                unrolled<RATE>([&](auto i) {
                    state[i] = load_data<Value>(cell);
                    cell += job.input.column_bytes;
                });
                left -= RATE;
            } else {
                const u32 end = filled + min(left, u64{RATE - filled});
                unrolled<RATE>([&](auto i) {
                    if (i < filled || i >= end) return;
                    state[i] = load_data<Value>(cell);
                    cell += job.input.column_bytes;
                });
                if (end < RATE && job.digests == 0) break;
                left -= end - filled;
                filled = 0;
            }
            Permutation::permute(state, all.rounds);
        } while (left > 0);
    }

    static INLINE Digest digest(const State& state) {
        Digest digest;
        unrolled<Digest::LEN>([&](auto i) { digest.at[i] = state[i]; });
        return digest;
    }

    static INLINE Digest compress(const Digest& left, const Digest& right,
                                  const merkle::Compress& job) {
        static_assert(WIDTH >= 2 * Digest::LEN);
        State state;
        start(state);
        unrolled<Digest::LEN>([&](auto i) {
            state[i] = left.at[i];
            state[Digest::LEN + i] = right.at[i];
        });
        Permutation::permute(state, job.rounds);
        return digest(state);
    }

    static INLINE Value sample(u64 candidate, const merkle::Grind& job) {
        const Value witness = F::from_integer(candidate);
        State state;
        unrolled<WIDTH>([&](auto i) { state[i] = i == job.slot ? witness : job.state[i]; });
        Permutation::permute(state, job.rounds);
        Value sample = 0;
        unrolled<WIDTH>([&](auto i) { sample = i == job.sample ? state[i] : sample; });
        return F::to_integer(sample);
    }
};

}  // namespace provium::hash
