// How the partial rounds over a 31-bit field save products. Poseidon2's internal layer takes x[i]
// to d[i] * x[i] + s, where d is the diagonal and s is the sum of all x.
//
// Only element 0 meets an S-box between two of these layers, and most other entries of d come in
// pairs d and -d. For the elements x and y of such a *pair*, put
//   u = x + y,   v = (x - y) / d.
// The sum s needs only u, and the layer takes (u, v) to (d^2 v + 2s, u): one product in place of
// two. So a pair holds (u, v) throughout the partial rounds, and x and y are u / 2 + dv / 2 and
// u / 2 - dv / 2 afterwards. The other elements are *singles*.
#pragma once

#include "hash/poseidon2.cuh"

namespace provium::hash {

template <class F, int WIDTH>
struct Pairs {
    using Z = Plain<F::P>;
    static constexpr u32 HALF = F::P / 2 + 1;
    static_assert(diagonal_entry<F, WIDTH>(0) == F::P - 2);

    // d, 1 / d, d^2 and d / 2 for element I.
    template <class I>
    static constexpr u32 D = diagonal_entry<F, WIDTH>(I::value);
    template <class I>
    static constexpr u32 INVERSE_D = Z::power(D<I>, F::P - 2);
    template <class I>
    static constexpr u32 SQUARED_D = Z::power(D<I>, 2);
    template <class I>
    static constexpr u32 HALVED_D = Z::mul(D<I>, HALF);

    // Calls single(i) for each single, and pair(i, j) for each pair. Element 0 is neither.
    template <class Single, class Pair>
    static INLINE void for_each(Single single, Pair pair) {
        unrolled<WIDTH - 1, 1>([&](auto i) {
            constexpr int I = decltype(i)::value;
            constexpr int J = partner(I);
            if constexpr (J == 0) single(i);
            if constexpr (J > I) pair(i, Constant<J>{});
        });
    }

  private:
    // The other element of element i's pair, or 0 for a single.
    static CONSTEXPR int partner(int i) {
        for (int j = 1; j < WIDTH; ++j) {
            if (diagonal_entry<F, WIDTH>(i) + diagonal_entry<F, WIDTH>(j) == F::P) return j;
        }
        return 0;
    }
};

}  // namespace provium::hash
