// The NTT over a 256-bit field with its twiddles' products on the tensor cores, for column-major
// matrices. Such a product needs one twiddle for the whole warp, and a matrix of 1 KiB for it.
//
// Cooley and Tukey's butterflies have one twiddle for each block, so up to 12 stages need only 2048
// matrices. They are a *level*. Between levels each element gets one general product, the *twist*,
// after which every run of the level's length starts from block 0 again.
//
// A pass does up to six stages of a level. Its tile has 64 points, which differ in a *window* of
// six bits of the row's index, for each of 32 lanes. A thread holds 8 values: first those that
// differ in the window's upper half, and after one exchange those that differ in its lower half.
// Lanes are neighbours in memory. In the pass over the lowest bits they are different runs instead,
// and the tile goes through shared memory on its way in and out.
//
// That walks DOWN, from natural to bit-reversed order. The way UP is its transpose: the same steps
// backward, with Gentleman and Sande's butterflies (DIF).
//
// Launch: blocks of TENSOR_THREADS with TENSOR_SHARED_BYTES. A strided pass has a block for each
// tile. The lowest has one in x for every 32 runs, and one in y for every 64 rows of a run.
#pragma once

#include "field/monty256.cuh"
#include "field/tensor.cuh"
#include "ntt/scale.cuh"
#include "ntt/tables.cuh"

namespace provium::ntt {

static_assert(sizeof(FactorMatrix) == MATRIX_BYTES);

// General products take their reductions from the tensor cores too, since they keep the multiplier
// busy.
template <class Prime>
struct TensorLazy : Monty256<Prime>::Lazy {
    static INLINE Limbs256 mul(const Limbs256& a, const Limbs256& b) {
        return Monty256<Prime>::Lazy::finish_product(tensor_reduce<Prime>(wide_product(a, b)));
    }
};

template <class Prime, Walk WALK>
class TensorTile {
    using F = TensorLazy<Prime>;
    using Value = Limbs256;

  public:
    INLINE explicit TensorTile(const TensorPass& pass)
        : pass(pass), lane(threadIdx.x % 32), warp(__shfl_sync(ALL_LANES, threadIdx.x / 32, 0)) {}

    INLINE void strided_pass() {
        const u32 tile = pass.descending ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        const u32 top = pass.window + WINDOW_BITS;
        const u32 above = tile >> (pass.window - 5);
        const u64 first = u64{above} << top | low_bits(32 * tile + lane, pass.window);
        const auto offset = [&](u32 point) {
            return (first + (u64{point} << pass.window)) * sizeof(Value);
        };
        const auto scale = [&] { scale_upper(first + (warp << pass.window)); };
        follow_previous_kernel();
        unrolled<8>([&](auto i) { x[i] = load_data<Value>(pass.source + offset(first_point(i))); });
        if (WALK == DOWN) scale();
        transform(low_bits(above, pass.level_top - top));
        if (WALK == UP) scale();
        unrolled<8>([&](auto i) { store_data(pass.target + offset(last_point(i)), result(i)); });
    }

    INLINE void lowest_pass() {
        const auto scale = [&] {
            scale_lower((32 * blockIdx.x + lane) << pass.level_top | 64 * blockIdx.y + 8 * warp);
        };
        follow_previous_kernel();
        uint4 pieces[16] = {};
        for_own_pieces(
            [&](auto i, u64 offset) { pieces[i] = load_data<uint4>(pass.source + offset); });
        unrolled<16>([&](auto i) { own_piece(i) = pieces[i]; });
        __syncthreads();
        unrolled<8>([&](auto i) { x[i] = read(first_point(i)); });
        if (WALK == UP) scale();
        transform(blockIdx.y);
        if (WALK == DOWN) scale();
        unrolled<8>([&](auto i) { write(last_point(i), result(i)); });
        __syncthreads();
        for_own_pieces([&](auto i, u64 offset) { store_data(pass.target + offset, own_piece(i)); });
    }

  private:
    const TensorPass& pass;
    const u32 lane, warp;
    // On the way up they are narrow.
    Value x[8];

    // The points that register i holds before and after the exchange.
    INLINE u32 first_point(u32 i) const { return WALK == DOWN ? 8 * i + warp : 8 * warp + i; }
    INLINE u32 last_point(u32 i) const { return WALK == DOWN ? 8 * warp + i : 8 * i + warp; }

    INLINE Value result(int i) const { return pass.is_last ? F::canonical(x[i]) : x[i]; }

    INLINE MatrixShare matrix(u32 block) const {
        return reinterpret_cast<const FactorMatrix*>(pass.matrices)[block].share();
    }

    static INLINE uint4& piece(u32 half_point, u32 lane) {
        return shared_memory<uint4>()[8 * TENSOR_WARP_BYTES / 16 + 33 * half_point + lane];
    }

    INLINE Value read(u32 point) const {
        return Pieces<Value>::gather([&](int half) { return piece(2 * point + half, lane); });
    }

    INLINE void write(u32 point, const Value& value) const {
        Pieces<Value>::scatter(
            value, [&](int half, uint4 bytes) { piece(2 * point + half, lane) = bytes; });
    }

    // In the lowest pass a warp moves four runs' parts of the tile, as 16 pieces for each lane.
    INLINE uint4& own_piece(u32 i) const { return piece(32 * (i % 4) + lane, 4 * warp + i / 4); }

    // Calls move(i, offset in the matrix) for those of them whose run exists.
    template <class Move>
    INLINE void for_own_pieces(Move move) const {
        unrolled<4>([&](auto k) {
            const u32 run = 32 * blockIdx.x + 4 * warp + k;
            if (run >= pass.runs) return;
            const u64 start = ((u64{run} << pass.level_top) + 64 * blockIdx.y) * sizeof(Value);
            unrolled<4>([&](auto j) {
                move(Constant<4 * decltype(k)::value + j>{}, start + 16 * (32 * j + lane));
            });
        });
    }

    // The stages of the window, whose first has the twiddle of `block`.
    INLINE void transform(u32 block) {
        const auto upper = [&] { three_stages(block, pass.stages); };
        const auto lower = [&] { three_stages(8 * block + warp, pass.stages - 3); };
        WALK == DOWN ? upper() : lower();
        unrolled<8>([&](auto i) { write(first_point(i), x[i]); });
        __syncthreads();
        unrolled<8>([&](auto i) { x[i] = read(last_point(i)); });
        WALK == DOWN ? lower() : upper();
    }

    // The top `count` of the three stages within a thread.
    INLINE void three_stages(u32 block, i32 count) {
        unrolled<3>([&](auto turn) {
            constexpr int STAGE = WALK == DOWN ? turn : 2 - turn;
            if (STAGE >= count) return;
            unrolled<1 << STAGE>([&](auto part) {
                constexpr int HALF = 4 >> STAGE;
                butterflies<HALF>(x + 2 * HALF * part, (block << STAGE) + part, part == 0);
            });
        });
    }

    // Those of one block. The twiddle of block 0 is 1.
    template <int HALF>
    INLINE void butterflies(Value* values, u32 block, bool may_be_first) const {
        const auto twiddle = [&] {
            Value* const odd = values + HALF;
            if (may_be_first && block == 0) {
                return unrolled<HALF>([&](auto i) { odd[i] = F::narrow(odd[i]); });
            }
            const MatrixShare w = matrix(block);
            unrolled<HALF>(
                [&](auto i) { odd[i] = F::finish_product(tensor_product<Prime>(odd[i], w)); });
        };
        if (WALK == DOWN) twiddle();
        unrolled<HALF>([&](auto i) {
            typename F::Unreduced a{values[i], WALK == UP}, b{values[HALF + i], true};
            F::butterfly(a, b);
            values[i] = WALK == UP ? F::narrow(a.value) : a.value;
            values[HALF + i] = b.value;
        });
        if (WALK == UP) twiddle();
    }

    // Multiplies the registers by every `stride`th power from the `first` on.
    template <bool REVERSED>
    INLINE void scale_by(u32 first, u32 stride) {
        const Powers& powers = pass.factors;
        scale_geometric<F, 3, REVERSED>(x, power<F>(powers, powers.scaled_fine, first),
                                        power<F>(powers, powers.fine, stride));
    }

    // The twist, or the powers of a coset shift in natural order, on the window's upper half.
    // Register 0 is element `index` of the matrix.
    INLINE void scale_upper(u32 index) {
        if (pass.factors.scaling == UNSCALED) return;
        const bool is_twist = pass.factors.scaling == BY_FREQUENCY;
        const u32 run = high_bits(index, pass.level_top);
        const u32 run_bits = pass.log_rows - pass.level_top;
        const u32 frequency = is_twist ? reverse_bits(run, run_bits) : 1;
        const u32 bottom = is_twist ? pass.level_bottom : 0;
        scale_by<false>(frequency * (low_bits(index, pass.level_top) >> bottom),
                        frequency << (pass.window + 3 - bottom));
    }

    // The powers of a coset shift in bit-reversed order, on the lowest three bits.
    INLINE void scale_lower(u32 index) {
        if (pass.factors.scaling == UNSCALED) return;
        scale_by<true>(reverse_bits(index, pass.log_rows), 1u << (pass.log_rows - 3));
    }
};

// Block b's twiddle is root^reverse(b), for a root of order 2^LEVEL_BITS.
//
// Launch: a warp for each block, with 1 KiB of shared memory.
template <class Prime>
INLINE void matrix_table(const StepTable& job) {
    using F = Monty256<Prime>;
    using Value = Limbs256;
    const Value twiddle =
        times_power<typename F::Lazy>(as<Value>(job.one.words), as<Value>(job.root.words),
                                      reverse_bits(blockIdx.x, LEVEL_BITS - 1));
    Value row = F::to_integer(twiddle);
#pragma unroll 1
    for (u32 bit = 0; bit < 8 * threadIdx.x + 32; ++bit) row = F::add(row, row);
    Value* const rows = shared_memory<Value>();
    rows[threadIdx.x] = row;
    __syncwarp();
    FactorMatrix* const matrices = reinterpret_cast<FactorMatrix*>(job.address);
    matrices[blockIdx.x].set(threadIdx.x, MatrixShare::of(rows, threadIdx.x));
}

}  // namespace provium::ntt

#define PROVIUM_NTT_TENSOR_PASS(Prime, name, WALK, kind)                          \
    extern "C" __global__ void __launch_bounds__(provium::ntt::TENSOR_THREADS, 2) \
        name##_##kind(const __grid_constant__ provium::ntt::TensorPass pass) {    \
        provium::ntt::TensorTile<Prime, provium::ntt::WALK>(pass).kind##_pass();  \
    }

#define PROVIUM_NTT_TENSOR(Prime, field)                                            \
    PROVIUM_NTT_TENSOR_PASS(Prime, field##_down, DOWN, strided)                     \
    PROVIUM_NTT_TENSOR_PASS(Prime, field##_down, DOWN, lowest)                      \
    PROVIUM_NTT_TENSOR_PASS(Prime, field##_up, UP, strided)                         \
    PROVIUM_NTT_TENSOR_PASS(Prime, field##_up, UP, lowest)                          \
    extern "C" __global__ void __launch_bounds__(32)                                \
        field##_matrix_table(const __grid_constant__ provium::ntt::StepTable job) { \
        provium::ntt::matrix_table<Prime>(job);                                     \
    }
