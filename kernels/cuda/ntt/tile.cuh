// A block's tile of the NTT: where its elements lie in global memory, shared memory and registers.
//
// A pass does one transform of 2^K points on each of many lines. A block takes `tile_lines`
// consecutive lines. A thread holds N = 2^min(K, LOG_RADIX) points of one line, so a line has
// 2^K / N threads. Point j starts at position j of the line, and result k ends at position
// reverse(k). Each step works on a window of the position's bits, which is the register index, and
// threads exchange values through shared memory between steps.
#pragma once

#include "base/memory.cuh"
#include "ntt/params.cuh"
#include "ntt/radix.cuh"

namespace provium::ntt {

// Stands for K where one kernel serves every K from LOG_RADIX up.
constexpr int ANY_POINTS = -1;

// A thread's line in the tile, and its number among the threads of that line.
struct Place {
    u32 line;
    u32 thread;
};

// A line's number, split from the fastest part up: `element` of a row, the bits of the row's index
// below and above those that the pass transforms, and `column` of a column-major matrix.
struct Line {
    u32 element;
    u32 low;
    u32 high;
    u32 column;
    // How many lines there are from this one on. The last tile can reach past the end.
    i32 remaining;
};

template <class F, int K>
class Tile {
  public:
    using Value = typename F::Value;
    static constexpr int LOG_RADIX = Tuning<F>::LOG_RADIX;
    static constexpr int LOG_N = K == ANY_POINTS || K > LOG_RADIX ? LOG_RADIX : K;
    static constexpr int N = 1 << LOG_N;
    using Values = Value[N];

    INLINE explicit Tile(const Pass& pass) : pass(pass) {}

    INLINE int log_points() const {
        return K == ANY_POINTS ? static_cast<int>(pass.log_points) : K;
    }

    INLINE int log_threads() const { return log_points() - LOG_N; }

    // Threads are numbered so that neighbours touch neighbouring addresses on `side`: first come
    // `interleave` lines, then the threads of a line, then further lines.
    INLINE Place place(const Side& side) const { return place(side, log_threads()); }

    INLINE Line line(Place place, u32 ahead = 0) const {
        Line line;
        const u32 block = blockIdx.x + ahead;
        const u32 tile = pass.descending ? gridDim.x - 1 - block : block;
        line.element = tile * pass.tile_lines + place.line;
        line.remaining = pass.lines - line.element;
        const u32 rest = pass.width.divide(line.element);
        line.low = low_bits(rest, pass.low_bits);
        line.high = low_bits(rest >> pass.low_bits, pass.high_bits);
        line.column = rest >> (pass.low_bits + pass.high_bits);
        return line;
    }

    // Fills the first window of the thread at `at` from the source.
    INLINE void load(Values& x, Place at) const {
        const Side& side = pass.source;
        if (BY_LINES_EXISTS && side.route == BY_LINES) {
            const Place copier = place(side, log_points());
            const Line from = line(copier);
            const u32 slot = slot_by_lines(side, copier);
            const u64 address = start(side, from, from.low, copier.thread);
            unrolled<N>([&](auto i) { x[i] = F::zero(); });
            follow_previous_kernel();
            each_line(side, from, address, [&](auto i, u64 at) { x[i] = load_data<Value>(at); });
            unrolled<N>([&](auto i) { write(slot + i * lines_apart() * pass.line_slots, x[i]); });
            __syncthreads();
            return read_window(x, at, log_threads());
        }
        const bool staged = BY_POINTS_EXISTS && side.route == BY_POINTS;
        const Line from = line(at);
        const u32 position =
            side.flip && !staged ? reverse_bits(at.thread, log_points()) : at.thread;
        const u64 address = start(side, from, from.low, position);
        unrolled<N>([&](auto i) { x[i] = F::zero(); });
        follow_previous_kernel();
        each_point(side, from, address, [&](auto i, u64 at) { x[i] = load_data<Value>(at); });
        if (pass.prefetch != 0 && blockIdx.x + pass.prefetch < gridDim.x) {
            // The threads that share a sector ask for different registers' sectors.
            constexpr int SHARING = 32 / sizeof(Value);
            const Line next = line(at, pass.prefetch);
            const u64 first =
                start(side, next, next.low, position) + threadIdx.x % SHARING * side.step;
            if (next.remaining > 0) {
                unrolled<N / SHARING>(
                    [&](auto i) { prefetch_to_l2(first + i * SHARING * side.step); });
            }
        }
        // Only a bit-reversed source is staged by points: the first window suits a natural one.
        if (staged) {
            write_window(x, mirrored(at), 0);
            __syncthreads();
            read_window(x, at, log_threads());
        }
    }

    // Runs all the steps. The values start in the first window of `at`, and end in the last window
    // of the place that is returned: `last`, unless there is only one step.
    INLINE Place transform(Values& x, const Roots& roots, Place at, Place last) const {
        int window = log_threads();
        int next = window == 0 ? 0 : (window - 1) / LOG_RADIX * LOG_RADIX;
        const auto step = [&] {
            write_window(x, at, window);
            __syncthreads();
            window = next;
            next -= LOG_RADIX;
            if (window == 0) at = last;
            read_window(x, at, window);
            if constexpr (LOG_N == LOG_RADIX) later_step<F>(x, roots, at.thread >> window);
        };
        if constexpr (K == ANY_POINTS) {
            unrolled<LOG_RADIX, 1>([&](auto stages) {
                if (stages % LOG_RADIX == log_points() % LOG_RADIX) first_step<F, stages>(x, roots);
            });
#pragma unroll 1
            while (window > 0) step();
        } else if constexpr (K > 0) {
            first_step<F, (K - 1) % LOG_RADIX + 1>(x, roots);
            unrolled<(K - 1) / LOG_RADIX>([&](auto) { step(); });
        }
        return at;
    }

    // Writes the last window of the thread at `at` to the target, `offset` bytes further on.
    INLINE void store(Values& x, Place at, u64 offset) const {
        const Side& side = pass.target;
        unrolled<N>([&](auto i) { x[i] = F::canonical(x[i]); });
        if (BY_LINES_EXISTS && side.route == BY_LINES) {
            write_window(x, at, 0);
            __syncthreads();
            const Place copier = place(side, log_points());
            const Line to = line(copier);
            const u32 slot = slot_by_lines(side, copier);
            const u64 address = start(side, to, to.low, copier.thread) + offset;
            unrolled<N>([&](auto i) { x[i] = read(slot + i * lines_apart() * pass.line_slots); });
            return each_line(side, to, address, [&](auto i, u64 at) { store_data(at, x[i]); });
        }
        u32 position = side.flip ? reverse_bits(at.thread, log_threads()) : at.thread << LOG_N;
        if (BY_POINTS_EXISTS && side.route == BY_POINTS) {
            write_window(x, at, 0);
            __syncthreads();
            at = place(side);
            position = at.thread;
            if (side.flip) {
                read_window(x, mirrored(at), 0);
            } else {
                read_window(x, at, log_threads());
            }
        }
        const Line to = line(at);
        const u32 low = pass.reverse_low ? reverse_bits(to.low, pass.low_bits) : to.low;
        const u64 address = start(side, to, low, position) + offset;
        each_point(side, to, address, [&](auto i, u64 at) { store_data(at, x[i]); });
    }

    // The place whose last window, with its registers reversed, holds the bit-reversed positions of
    // the first window of `at`, and the other way round.
    INLINE Place mirrored(Place at) const {
        return {at.line, reverse_bits(at.thread, log_threads())};
    }

  private:
    using Piece = typename Pieces<Value>::Piece;
    static constexpr int LOG_BANKS = sizeof(Piece) == 4 ? 5 : sizeof(Piece) == 8 ? 4 : 3;
    static constexpr bool BY_POINTS_EXISTS = !Tuning<F>::WIDE && K > LOG_RADIX;
    static constexpr bool BY_LINES_EXISTS = !Tuning<F>::WIDE && K > 0 &&
                                            (sizeof(Value) << (K - LOG_N)) < 32;

    const Pass& pass;

    static INLINE Place place(const Side& side, int log_threads) {
        const u32 rest = threadIdx.x * side.interleave_magic >> 20;
        const u32 first = threadIdx.x - rest * side.interleave;
        return {(rest >> log_threads) * side.interleave + first, rest & ((1u << log_threads) - 1)};
    }

    static INLINE u64 start(const Side& side, const Line& line, u32 low, u32 position) {
        return side.address + line.column * side.column_stride + line.high * side.high_stride +
               low * side.low_stride + position * side.point_stride +
               u64{line.element} * sizeof(Value);
    }

    // Padding that spreads every window over the banks. It is additive over disjoint bits, so a
    // register's share is a constant offset.
    static INLINE u32 padded(u32 position) {
        return position + (position >> LOG_BANKS) + (position >> 2 * LOG_BANKS);
    }

    INLINE Value read(u32 slot) const {
        const u32 plane = pass.tile_lines * pass.line_slots;
        return Pieces<Value>::gather(
            [&](int i) { return shared_memory<Piece>()[i * plane + slot]; });
    }

    INLINE void write(u32 slot, const Value& value) const {
        const u32 plane = pass.tile_lines * pass.line_slots;
        Pieces<Value>::scatter(
            value, [&](int i, Piece piece) { shared_memory<Piece>()[i * plane + slot] = piece; });
    }

    // The slot of register 0 in the window that starts at bit `window` of the position.
    INLINE u32 first_slot(Place at, int window) const {
        const u32 below = at.thread & ((1u << window) - 1);
        return at.line * pass.line_slots + padded((at.thread - below) << LOG_N | below);
    }

    INLINE void read_window(Values& x, Place at, int window) const {
        const u32 first = first_slot(at, window);
        unrolled<N>([&](auto i) { x[i] = read(first + padded(i << window)); });
    }

    INLINE void write_window(const Values& x, Place at, int window) const {
        const u32 first = first_slot(at, window);
        unrolled<N>([&](auto i) { write(first + padded(i << window), x[i]); });
    }

    // Calls access(register, address) for a thread's points of one line, in the order of memory.
    template <class Access>
    static INLINE void each_point(const Side& side, const Line& line, u64 address, Access access) {
        const auto in_order = [&](auto flip) {
            unrolled<N>([&](auto i) {
                access(Constant<decltype(flip)::value ? reversed(i, LOG_N) : i>{}, address);
                address += side.step;
            });
        };
        if (line.remaining <= 0) return;
        side.flip ? in_order(Constant<1>{}) : in_order(Constant<0>{});
    }

    // When staging by lines, a thread copies one point of N lines that lie this far apart.
    INLINE i32 lines_apart() const { return pass.tile_lines >> LOG_N; }

    // Calls access(register, address) for each of those lines that exists.
    template <class Access>
    INLINE void each_line(const Side& side, const Line& first, u64 address, Access access) const {
        const auto all = [&](auto checked) {
            unrolled<N>([&](auto i) {
                if (!checked || i * lines_apart() < first.remaining) access(i, address);
                address += side.step;
            });
        };
        (N - 1) * lines_apart() < first.remaining ? all(Constant<0>{}) : all(Constant<1>{});
    }

    INLINE u32 slot_by_lines(const Side& side, Place copier) const {
        const u32 position = side.flip ? reverse_bits(copier.thread, log_points()) : copier.thread;
        return copier.line * pass.line_slots + padded(position);
    }
};

}  // namespace provium::ntt
