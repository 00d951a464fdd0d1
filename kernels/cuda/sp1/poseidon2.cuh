// SP1's Poseidon2 over KoalaBear: 16 elements, cubes, and 4 full, 20 partial and 4 full rounds.
// The round loops stay rolled, so that the code fits the instruction cache.
#pragma once

#include "hash/poseidon2.cuh"
#include "sp1/params.cuh"

namespace provium::sp1 {

struct State {
    u32 at[16];
};

// The signed Montgomery product a * b / 2^32. All three lie between -P and P.
INLINE i32 signed_product(i32 a, i32 b) {
    const i64 wide = i64{a} * b;
    const i32 multiple = static_cast<u32>(wide) * F::INVERSE;
    return (wide >> 32) - __mulhi(multiple, F::P);
}

// (a + constant)^3.
INLINE u32 s_box(u32 a, u32 constant) {
    const i32 sum = a + constant - F::P;
    return F::lift(signed_product(signed_product(sum, sum), sum));
}

// Multiplies each four elements by the MDS matrix, then adds the four results to each.
INLINE void external_layer(State& state) {
    unrolled<4>([&](auto group) {
        hash::mds_4(state.at + 4 * group, [](u32 a, u32 b) { return F::add(a, b); });
    });
    unrolled<4>([&](auto j) {
        u32* const s = state.at + j;
        const u32 sum = F::add(F::add(s[0], s[4]), F::add(s[8], s[12]));
        unrolled<4>([&](auto group) { s[4 * group] = F::add(s[4 * group], sum); });
    });
}

// base + a / 2^BITS, for any word `a`. The quotient that is added lies above -P and below
// 2^(32 - BITS).
template <int BITS>
INLINE u32 add_halved(u32 base, u32 a) {
    if constexpr (BITS <= 24) {
        // 1 / 2^BITS is -(P - 1) / 2^BITS. Modulo 2^32 this is high - low * (P - 1) / 2^BITS.
        return base + (a >> BITS) * F::P - a * ((F::P - 1) >> BITS);
    } else {
        return base + high_bits(a, BITS) - __umulhi(a * (F::INVERSE << (32 - BITS)), F::P);
    }
}

// Element i becomes (sum + d_i * element i) / 2^32, with d = (-2, 1, 2, 4, ..., 2^13, 2^15).
// Element 0 must be below P and leaves below P. The others may be any words, and leave below
// 2P + 2^15.
INLINE void internal_layer(State& state) {
    u64 sum = 0;
    unrolled<15, 1>([&](auto i) { sum += state.at[i]; });
    const u32 base = F::reduce(sum + state.at[0]) + F::P;
    state.at[0] = F::trim(add_halved<31>(base, F::P - state.at[0]));
    unrolled<15, 1>([&](auto i) {
        constexpr int LOG_FACTOR = decltype(i)::value == 15 ? 15 : decltype(i)::value - 1;
        state.at[i] = add_halved<32 - LOG_FACTOR>(base, state.at[i]);
    });
}

// Watches a permutation, and keeps nothing.
struct Unobserved {
    INLINE void before_full_round(u32, const State&) const {}
    INLINE void before_partial_rounds(const State&) const {}
    INLINE void after_partial_round(u32, u32) const {}
};

// The observer is not shown the state before full round 0, nor that after the last partial round.
template <class Observer>
INLINE void permute(State& state, const RoundConstants& constants, const Observer& observer) {
    external_layer(state);
#pragma unroll 1
    for (u32 round = 0; round < 8; ++round) {
        if (round == 4) {
            observer.before_partial_rounds(state);
#pragma unroll 2
            for (u32 partial = 0; partial < 20; ++partial) {
                state.at[0] = s_box(state.at[0], constants.partial[partial]);
                internal_layer(state);
                if (partial < 19) observer.after_partial_round(partial, state.at[0]);
            }
            unrolled<15, 1>([&](auto i) { state.at[i] = F::residue(state.at[i]); });
        }
        if (round > 0) observer.before_full_round(round, state);
        unrolled<16>([&](auto i) { state.at[i] = s_box(state.at[i], constants.full[round][i]); });
        external_layer(state);
    }
}

// What is hashed for `event` at `offset`. Words outside the field are reduced.
INLINE State hash_input(const Event& event, u32 offset) {
    State state{};
    unrolled<8>([&](auto i) {
        // Accepted words, kinds and offsets are too small for these sums to wrap.
        const u32 extra = i == 0 ? event.kind() << 24 : i == 7 ? offset << 16 : 0;
        state.at[i] = F::from_integer(event.message[i] + extra);
    });
    return state;
}

}  // namespace provium::sp1
