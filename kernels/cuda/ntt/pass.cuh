// The Cooley-Tukey NTT, as the passes from which every transform and LDE is planned.
//
// After d of its stages, a transform of length n has split into 2^d problems, one for each value f
// of the frequency's low d bits. Write a coefficient's index in its problem as j * m + r, with j
// below 2^K. A pass takes the line of all j for each (f, r), multiplies point j by w^(f * j), where
// w has order 2^(d + K), and transforms the line. Result k belongs to problem f + 2^d * k. Orders
// and layouts only change where lines and points lie, which the host describes in two `Side`s. So
// every order and direction has the butterflies of decimation in time (DIT), which multiply before
// they add, and none needs those of decimation in frequency (DIF).
//
// Launch: one block for each tile, with tile_lines * 2^K / N threads, and shared memory for
// tile_lines * line_slots values.
#pragma once

#include "ntt/scale.cuh"
#include "ntt/tile.cuh"

namespace provium::ntt {

// The f and r of a line.
struct Problem {
    u32 frequency;
    u32 rest;

    INLINE Problem(const Pass& pass, const Line& line) {
        const u32 high = reverse_bits(line.high, pass.high_bits);
        frequency = pass.low_is_frequency ? line.low : high;
        rest = pass.low_is_frequency ? high : line.low;
    }
};

// Loads a tile, scales it and transforms it. See Tile::transform for the places.
template <class F, int K>
INLINE Place load_and_transform(typename Tile<F, K>::Values& x, const Pass& pass,
                                const Side& last) {
    const Tile<F, K> tile(pass);
    const Place at = tile.place(pass.source);
    tile.load(x, at);
    if (pass.before.scaling != UNSCALED) {
        const Problem problem(pass, tile.line(at));
        u32 first = 0;
        u32 stride = 0;
        if (pass.before.scaling == BY_FREQUENCY) {
            stride = problem.frequency;
        } else if (pass.before.scaling == BY_INDEX) {
            first = problem.rest;
            stride = 1u << (pass.low_bits + pass.high_bits);
        }
        scale<F, Tile<F, K>::LOG_N, false>(x, pass.before, first + at.thread * stride,
                                           stride << tile.log_threads());
    }
    return tile.transform(x, pass.roots, at, tile.place(last));
}

// One pass of a forward or inverse transform.
template <class F, int K>
INLINE void pass(const Pass& pass) {
    const Tile<F, K> tile(pass);
    typename Tile<F, K>::Values x;
    const Place at = load_and_transform<F, K>(x, pass, pass.target);
    if (pass.after.scaling != UNSCALED) {
        const u32 done = pass.low_bits + pass.high_bits;
        const u32 first =
            Problem(pass, tile.line(at)).frequency + (tile.mirrored(at).thread << done);
        scale<F, Tile<F, K>::LOG_N, true>(x, pass.after, first, 1u << (done + tile.log_threads()));
    }
    tile.store(x, at, 0);
}

// The middle of a low-degree extension (LDE). The inverse's last pass leaves a thread with exactly
// the coefficients that it needs for the forward's first pass, so they stay in registers while that
// pass runs for each coset. The zero padding is never transformed: coset c is simply the problem
// with frequency reverse(c) after log_blowup stages. The cosets are dealt out over blockIdx.y.
template <class F, int K>
INLINE void lde(const Extension& job) {
    constexpr int LOG_N = Tile<F, K>::LOG_N;
    const Pass& pass = job.inverse;
    const Tile<F, K> tile(pass);
    typename Tile<F, K>::Values coefficients;
    const Place at = tile.mirrored(load_and_transform<F, K>(coefficients, pass, pass.source));

    const Powers& shift = pass.after;
    const Powers& cosets = job.cosets;
    const u32 index = tile.line(at).low + (at.thread << pass.low_bits);
    const auto factor = power<F>(shift, shift.scaled_fine, index);
    const auto ratio =
        power<F>(shift, shift.fine, K == 0 ? 0 : 1u << (pass.low_bits + tile.log_threads()));

#pragma unroll 1
    for (u64 coset = blockIdx.y; coset >> job.log_blowup == 0; coset += gridDim.y) {
        const u32 frequency = reverse_bits(coset, job.log_blowup);
        // `value` times the power `point` of the shift from the first coset to this one.
        const auto on_coset = [&](const typename F::Value& value, u32 point) {
            return F::factor(F::mul(value, power<F>(cosets, cosets.fine, frequency * point)));
        };
        typename Tile<F, K>::Values x;
        unrolled<1 << LOG_N>([&](auto i) { x[i] = coefficients[Constant<reversed(i, LOG_N)>{}]; });
        scale_geometric<F, LOG_N, false>(x, on_coset(factor, at.thread),
                                         on_coset(ratio, K == 0 ? 0 : 1u << tile.log_threads()));
        // The previous transform's last reads of shared memory come first.
        __syncthreads();
        const Place last = tile.transform(x, job.roots, at, tile.place(pass.target));
        tile.store(x, last, coset * job.coset_stride);
    }
}

}  // namespace provium::ntt
