// Interprets the bytecode of straight-line programs on every row.
//
// A *tile* is 32 vectors, and a vector is 16 bytes of consecutive rows. A warp runs one part of a
// program on one tile, so it decodes each instruction once for 128 or 64 rows. A program of few
// parts has several tiles in a block, and one of many has consecutive blocks for each tile.
//
// Layout: sources are column-major. The output is a column-major matrix for each coset of rows.
// Launch: any number of blocks of WARPS warps, which share those of the jobs.
// Shared memory: for each warp, `slots` values, a window of the program, and each of that window's
//   immediate values as a vector. Warps meet only to add their sums.
//
// An SM holds few warps, so an instruction takes as long as its longest chain of dependent steps.
// It therefore starts to read its first arguments, and the next instruction, before it computes.
#pragma once

#include "air/bytecode.cuh"
#include "base/memory.cuh"

namespace provium::air {

// The blocks that an SM should hold, which bounds a thread's registers. Most of those keep the
// sum, whose size goes with an element's.
template <class E>
constexpr int LEAST_BLOCKS = sizeof(E) <= 20 ? 4 : 3;

// Stores `wanted` in global memory if that holds `expected`, and gives what it held.
INLINE u32 compare_and_swap(u64 address, u32 expected, u32 wanted) {
    asm volatile("atom.global.cas.b32 %0, [%1], %0, %2;"
                 : "+r"(expected)
                 : "l"(address), "r"(wanted)
                 : "memory");
    return expected;
}

INLINE u64 compare_and_swap(u64 address, u64 expected, u64 wanted) {
    asm volatile("atom.global.cas.b64 %0, [%1], %0, %2;"
                 : "+l"(expected)
                 : "l"(address), "l"(wanted)
                 : "memory");
    return expected;
}

// One warp on one tile.
template <class E>
class Machine {
  public:
    using F = typename E::Base;
    using Value = typename F::Value;
    static constexpr int ROWS = 16 / sizeof(Value);

    struct alignas(16) Vector {
        Value at[ROWS];
    };

    // `block` counts among the job's.
    INLINE Machine(const ProgramRuns& all, const ProgramRun& job, u32 block)
        : all(all), job(job), lane(threadIdx.x % 32) {
        // This tells the compiler that the whole warp reads the same entries.
        warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
        slots = slots_of(warp);
        spills = (u64{blockIdx.x} * WARPS + warp) * all.spill_bytes + lane * 16;
        const u32 tile = (block / job.blocks_per_tile * WARPS + warp) >> job.log_warps;
        const u32 part = block % job.blocks_per_tile * WARPS + low_bits(warp, job.log_warps);
        code = load_table<u64>(job.parts, part);
        row = (tile * 32 + lane) * ROWS;
        // Threads past the last row repeat others' work, and store nothing.
        each([&](int i) {
            local[i] = low_bits(row + i, job.log_rows);
            next[i] = job.next(local[i]);
        });
        // In bit-reversed order a vector is followed by a vector, but for the last of its coset.
        const bool follows = next[0] % ROWS == 0 && next[1] == next[0] + 1;
        scattered = follows ? SCATTERED : SCATTERED | NEXT_ROW;
    }

    INLINE void run() {
        const u32 window = share_of(warp) + all.slots * SLOT_BYTES;
        const u32 margin = window + (WINDOW - MAX_BATCH) * sizeof(Entry);
        while (true) {
            fill(window);
            u32 at = window;
            do {
                Head head = load_shared<Head>(at);
                // Arithmetic has its own loop, so that the accumulator stays in its registers.
                if (head.is_arithmetic()) {
                    // Without first values these would keep their registers during loads too.
                    Vector before = {}, factor = {};
                    do compute(head, at, before, factor);
                    while (head.is_arithmetic() && at < margin);
                    if (at >= margin) break;
                }
                if (head.has(END)) return;
                if (!head.has(LOAD)) {
                    run_rare(load_shared<Entry>(at));
                } else if (__any_sync(~0u, head.argument<BATCH_FLAGS_AT>() & scattered)) {
                    load_batch(at, head.len(), [&](Entry e) { return gather(e); });
                } else {
                    load_batch(at, head.len(), [&](Entry e) { return fetch(e); });
                }
                at = head.len(sizeof(Entry), at);
            } while (at < margin);
            code += at - window;
        }
    }

    // Adds the scaled sums of the tile's warps, through their first slots.
    INLINE void store_sum() {
        unrolled<E::DEGREE>([&](auto d) {
            store_shared(slots + d * SLOT_BYTES,
                         from([&](int i) { return F::mul(sums[i][d].finish(), held.at[i]); }));
        });
        __syncthreads();
        const u32 warps = 1 << job.log_warps, first = warp & -warps;
#pragma unroll 1
        for (u32 d = warp - first; d < E::DEGREE; d += warps) {
            held = {};
#pragma unroll 1
            for (u32 other = 0; other < warps; ++other) {
                add(PLUS, load_shared<Vector>(slots_of(first + other) + d * SLOT_BYTES));
            }
            const u64 column = job.output + (u64{d} << job.log_coset) * sizeof(Value);
            job.blocks_per_tile == 1 ? store_held(column) : add_held(column);
        }
        __syncthreads();
    }

  private:
    static constexpr u32 SLOT_BYTES = 32 * sizeof(Vector);
    static constexpr u32 WINDOW_BYTES = WINDOW * sizeof(Entry);

    // It fills whole entries, which fit in the window's margin as a batch of loads does.
    struct alignas(Entry) AlphaPower {
        E value;
    };
    static_assert(sizeof(AlphaPower) < MAX_BATCH * sizeof(Entry));

    template <class Body>
    static INLINE void each(Body body) {
        unrolled<ROWS>(body);
    }

    template <class Element>
    static INLINE Vector from(Element element) {
        Vector vector;
        each([&](int i) { vector.at[i] = element(i); });
        return vector;
    }

    // The address of a warp's shared memory.
    INLINE u32 share_of(u32 part) const {
        const u32 first = __cvta_generic_to_shared(shared_memory<char>());
        return first + part * (all.slots * SLOT_BYTES + 2 * WINDOW_BYTES);
    }

    // That of this lane's part of its first slot.
    INLINE u32 slots_of(u32 part) const { return share_of(part) + lane * sizeof(Vector); }

    INLINE u32 slot(Head head) const { return head.slot(SLOT_BYTES, slots); }

    INLINE void fill(u32 window) const {
        static_assert(WINDOW == 32, "each lane fetches an entry");
        const Entry entry = load_table<Entry>(code, lane);
        const u32 at = window + lane * sizeof(Entry);
        __syncwarp();
        store_shared(at, entry);
        store_shared(at + WINDOW_BYTES,
                     from([&](int) { return static_cast<Value>(entry.immediate); }));
        __syncwarp();
    }

    // The address of an argument of the instruction at `at`. Its immediate value lies after every
    // slot, and before where a slot named IMMEDIATE would.
    template <Position AT>
    INLINE u32 argument(Head head, u32 at) const {
        return min(head.argument<AT>(SLOT_BYTES, slots), at + WINDOW_BYTES);
    }

    INLINE void add(u32 sign, const Vector& other) {
        if (sign & PLUS) {
            held = from([&](int i) { return F::add(held.at[i], other.at[i]); });
        } else if (sign & MINUS) {
            held = from([&](int i) { return F::sub(held.at[i], other.at[i]); });
        } else {
            held = from([&](int i) { return F::sub(other.at[i], held.at[i]); });
        }
    }

    // Runs the instruction `next_head`, which lies at `next_at`, and moves both on. The vectors are
    // room for two of its arguments.
    INLINE void compute(Head& next_head, u32& next_at, Vector& before, Vector& factor) {
        constexpr u32 SIGNS = PLUS | MINUS | FROM;
        const Head head = next_head;
        const u32 at = next_at;
        const u32 get_at = argument<GET_AT>(head, at);
        const u32 before_at = argument<BEFORE_AT>(head, at);
        const u32 factor_at = argument<FACTOR_AT>(head, at);
        const u32 after_at = argument<AFTER_AT>(head, at);
        const u32 keep_at = slot(head);
        next_at = head.len(sizeof(Entry), at);
        if (head.has(GET)) held = load_shared<Vector>(get_at);
        if (head.has(BEFORE * SIGNS)) before = load_shared<Vector>(before_at);
        if (head.has(FACTOR)) factor = load_shared<Vector>(factor_at);
        next_head = load_shared<Head>(next_at);

        if (head.has(BEFORE * SIGNS)) add(head.flag_word() / BEFORE, before);
        if (head.has(FACTOR)) held = from([&](int i) { return F::mul(held.at[i], factor.at[i]); });
        if (head.has(AFTER * SIGNS)) add(head.flag_word() / AFTER, load_shared<Vector>(after_at));
        if (head.has(KEEP)) store_shared(keep_at, held);
        if (!head.has(FOLD)) return;
        const E alpha_power = load_shared<AlphaPower>(at + sizeof(Entry)).value;
        each([&](int i) {
            unrolled<E::DEGREE>([&](auto d) { sums[i][d].add(held.at[i], alpha_power.at[d]); });
        });
    }

    INLINE Vector fetch(const Entry& entry) const {
        const u64 offset = u64{entry.head.has(NEXT_ROW) ? next[0] : local[0]} * sizeof(Value);
        return load_data<Vector>(entry.immediate + (entry.head.has(SPILLED) ? spills : offset));
    }

    INLINE Vector gather(const Entry& entry) const {
        if (!entry.head.has(scattered)) return fetch(entry);
        return from([&](int i) {
            const u64 index = (entry.head.has(NEXT_ROW) ? next[i] : local[i]) >>
                              entry.head.argument<LOG_REPEATS_AT>();
            return load_data<Value>(entry.immediate + index * sizeof(Value));
        });
    }

    // Starts all the loads before it waits for any.
    template <int COUNT = MAX_BATCH, class Read>
    INLINE void load_batch(u32 at, u32 count, Read read) {
        const Entry entry = load_shared<Entry>(at);
        const Vector value = read(entry);
        const u32 to = slot(entry.head);
        if constexpr (COUNT > 1) {
            if (count > MAX_BATCH - COUNT + 1)
                load_batch<COUNT - 1>(at + sizeof(Entry), count, read);
        }
        store_shared(to, value);
    }

    // The address of row i of this thread in the column of the first coset at `column`.
    INLINE u64 cell(u64 column, int i) const {
        const u64 coset = local[i] >> job.log_coset;
        const u64 index =
            (coset * job.columns << job.log_coset) + low_bits(local[i], job.log_coset);
        return column + index * sizeof(Value);
    }

    INLINE void store_held(u64 column) const {
        u64 cells[ROWS];
        each([&](int i) { cells[i] = cell(column, i); });
        if (cells[0] % sizeof(Vector) == 0 && ROWS <= u64{1} << job.log_coset) {
            if (local[0] == row) store_data(cells[0], held);
            return;
        }
        each([&](int i) {
            if (local[i] == row + i) store_data(cells[i], held.at[i]);
        });
    }

    // The other blocks of the tile add to the same cells, which were zero.
    INLINE void add_held(u64 column) const {
        u64 cells[ROWS];
        Value seen[ROWS] = {};
        u32 missing = 0;
        each([&](int i) {
            cells[i] = cell(column, i);
            missing |= (local[i] == row + i) << i;
        });
#pragma unroll 1
        while (missing != 0) {
            Value found[ROWS] = {};
            each([&](int i) {
                if ((missing >> i & 1) == 0) return;
                found[i] = compare_and_swap(cells[i], seen[i], F::add(seen[i], held.at[i]));
            });
            each([&](int i) {
                if (found[i] == seen[i]) missing &= ~(1 << i);
                seen[i] = found[i];
            });
        }
    }

    INLINE void run_rare(const Entry& entry) {
        if (entry.head.has(SPILL)) {
            store_data(entry.immediate + spills, load_shared<Vector>(slot(entry.head)));
        } else if (entry.head.has(STORE)) {
            store_held(entry.immediate);
        } else if (entry.head.has(INVERT)) {
            invert();
        } else {
            raise();
        }
    }

    // One inversion serves the thread's rows. Zeros stay.
    INLINE void invert() {
        Value product = F::one();
        const Vector earlier = from([&](int i) {
            const Value before = product;
            if (held.at[i] != 0) product = F::mul(product, held.at[i]);
            return before;
        });
        Value inverse = F::inverse(product);
        each([&](int k) {
            Value& value = held.at[ROWS - 1 - k];
            if (value == 0) return;
            const Value rest = F::mul(inverse, value);
            value = F::mul(inverse, earlier.at[ROWS - 1 - k]);
            inverse = rest;
        });
    }

    INLINE void raise() {
        const Vector base = held;
        held = from([](int) { return F::one(); });
        u32 exponents[ROWS];
        each([&](int i) { exponents[i] = job.reorder(local[i], job.log_rows); });
#pragma unroll 1
        for (u32 bit = job.log_rows; bit-- > 0;) {
            each([&](int i) {
                const bool is_set = exponents[i] >> bit & 1;
                held.at[i] = F::mul(F::mul(held.at[i], held.at[i]), is_set ? base.at[i] : F::one());
            });
        }
    }

    const ProgramRuns& all;
    const ProgramRun& job;
    const u32 lane;
    u32 warp, row;
    // The address of the part's entries that the window starts with.
    u64 code;
    // The address of this lane's part of the warp's first slot.
    u32 slots;
    // The offset of this thread's spilled values.
    u64 spills;
    u32 local[ROWS], next[ROWS];
    // The flags of the loads that this thread makes one row at a time.
    u32 scattered;
    Vector held = {};
    typename F::Sum sums[ROWS][E::DEGREE];
};

template <class E>
INLINE void interpret(const ProgramRuns& all) {
#pragma unroll 1
    for (u32 next = all.first_block + blockIdx.x; next < all.end_block; next += gridDim.x) {
        u32 block = next;
        const ProgramRun& job = all.jobs.find<ProgramRun>(block);
        Machine<E> machine(all, job, block);
        machine.run();
        if (job.has_sum) machine.store_sum();
    }
}

}  // namespace provium::air
