// Poseidon2's S-boxes and matrices in each field, as Plonky3 chooses them. The round constants come
// from the host. poseidon2_31.cuh, poseidon2_fp64.cuh and poseidon2_64.cuh have the permutations.
#pragma once

#include "field/babybear.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"

namespace provium::hash {

// The number numerator / 2^shift.
struct Dyadic {
    int numerator;
    int shift = 0;
};

// The instance over F with a state of WIDTH elements:
//   S_BOX_DEGREE   the S-box is x to this power.
//   PARTIAL_ROUNDS the usual number, for a 31-bit field. Only poseidon2_fp64.cuh is bound to it.
//   DIAGONAL       the internal layer takes element i to DIAGONAL[i] * x[i] + the sum of all.
template <class F, int WIDTH>
struct Poseidon2;

template <>
struct Poseidon2<BabyBear, 16> {
    static constexpr int S_BOX_DEGREE = 7;
    static constexpr int PARTIAL_ROUNDS = 13;
    static constexpr Dyadic DIAGONAL[] = {{-2},    {1},     {2},     {1, 1},  {3},    {4},
                                          {-1, 1}, {-3},    {-4},    {1, 8},  {1, 2}, {1, 3},
                                          {1, 27}, {-1, 8}, {-1, 4}, {-1, 27}};
};

template <>
struct Poseidon2<BabyBear, 24> {
    static constexpr int S_BOX_DEGREE = 7;
    static constexpr int PARTIAL_ROUNDS = 21;
    static constexpr Dyadic DIAGONAL[] = {{-2},    {1},     {2},     {1, 1},  {3},     {4},
                                          {-1, 1}, {-3},    {-4},    {1, 8},  {1, 2},  {1, 3},
                                          {1, 4},  {1, 7},  {1, 9},  {1, 27}, {-1, 8}, {-1, 2},
                                          {-1, 3}, {-1, 4}, {-1, 5}, {-1, 6}, {-1, 7}, {-1, 27}};
};

template <>
struct Poseidon2<KoalaBear, 16> {
    static constexpr int S_BOX_DEGREE = 3;
    static constexpr int PARTIAL_ROUNDS = 20;
    static constexpr Dyadic DIAGONAL[] = {{-2},    {1},     {2},     {1, 1},  {3},    {4},
                                          {-1, 1}, {-3},    {-4},    {1, 8},  {1, 3}, {1, 24},
                                          {-1, 8}, {-1, 3}, {-1, 4}, {-1, 24}};
};

template <>
struct Poseidon2<KoalaBear, 24> {
    static constexpr int S_BOX_DEGREE = 3;
    static constexpr int PARTIAL_ROUNDS = 23;
    static constexpr Dyadic DIAGONAL[] = {{-2},    {1},     {2},     {1, 1},  {3},     {4},
                                          {-1, 1}, {-3},    {-4},    {1, 8},  {1, 2},  {1, 3},
                                          {1, 4},  {1, 5},  {1, 6},  {1, 24}, {-1, 8}, {-1, 3},
                                          {-1, 4}, {-1, 5}, {-1, 6}, {-1, 7}, {-1, 9}, {-1, 24}};
};

template <>
struct Poseidon2<Goldilocks, 8> {
    static constexpr int S_BOX_DEGREE = 7;
    static constexpr Dyadic DIAGONAL[] = {{-2}, {1}, {2}, {1, 1}, {3}, {-1, 1}, {-3}, {-4}};
};

template <>
struct Poseidon2<Goldilocks, 12> {
    static constexpr int S_BOX_DEGREE = 7;
    static constexpr Dyadic DIAGONAL[] = {{-2},    {1},  {2},  {1, 1}, {3},     {4},
                                          {-1, 1}, {-3}, {-4}, {1, 2}, {-1, 2}, {1, 3}};
};

// Entry i of the diagonal as an integer below P.
template <class F, int WIDTH>
CONSTEXPR u64 diagonal_entry(int i) {
    using Z = Plain<F::P>;
    static_assert(sizeof(Poseidon2<F, WIDTH>::DIAGONAL) == WIDTH * sizeof(Dyadic));
    const Dyadic entry = Poseidon2<F, WIDTH>::DIAGONAL[i];
    return Z::mul(Z::of(entry.numerator), Z::power(F::P / 2 + 1, entry.shift));
}

// Multiplies four elements by the external layer's MDS matrix, the circulant (2, 3, 1, 1).
// add_twice(a, b) is a + 2b.
template <class Value, class Add, class AddTwice>
INLINE void mds_4(Value* s, Add add, AddTwice add_twice) {
    const Value left = add(s[0], s[1]);
    const Value right = add(s[2], s[3]);
    const Value all = add(left, right);
    const Value with_1 = add(all, s[1]);
    const Value with_3 = add(all, s[3]);
    s[3] = add_twice(with_3, s[0]);
    s[1] = add_twice(with_1, s[2]);
    s[0] = add(with_1, left);
    s[2] = add(with_3, right);
}

template <class Value, class Add>
INLINE void mds_4(Value* s, Add add) {
    mds_4(s, add, [&](const Value& a, const Value& b) { return add(a, add(b, b)); });
}

}  // namespace provium::hash
