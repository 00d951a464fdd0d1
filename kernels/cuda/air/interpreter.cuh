// Interprets a straight-line program on every row.
//
// Layout: sources are column-major. The output is a column-major matrix for each cycle of rows.
// Launch: a warp for each part of the program, and any number of blocks, which share the tiles. A
//   tile is 32 vectors, and a vector is 16 bytes of consecutive rows, so a warp decodes each
//   instruction once for 128 or 64 rows.
// Shared memory: for each warp, `slots` values and then a window of the program. Warps meet only to
//   add their sums.
//
// An entry has 16 bytes: two of flags, five of operands, the number of entries to the next
// instruction, and a scalar or an address. The host writes them all, so the kernel checks none.
#pragma once

#include "base/memory.cuh"

namespace provium::air {

constexpr int MAX_PARTS = 4;
constexpr int MAX_BATCH = 8;
constexpr int WINDOW = 64;
constexpr u32 IMMEDIATE = 0xff;

enum Flag : u32 {
    // Arithmetic on the accumulator. An entry has any of these, and they are done in this order.
    GET = 1 << 0,     // Replaces it by operand 3.
    BEFORE = 1 << 1,  // Times a `Sign`: adds or subtracts operand 4.
    FACTOR = 1 << 4,  // Multiplies by operand 5.
    AFTER = 1 << 5,   // Times a `Sign`: adds or subtracts operand 6.
    KEEP = 1 << 8,    // Copies it to the slot in byte 2.
    WEIGHT = 1 << 9,  // Adds its product with the next entry to the sum.

    // An entry has one of these at most, and then no arithmetic.
    LOAD = 1 << 10,    // Fills the slot in byte 2. A batch's first has all its flags in byte 5.
    SPILL = 1 << 11,   // Copies the slot in byte 2 to the address.
    STORE = 1 << 12,   // Copies the accumulator to the output's column at the address.
    INVERT = 1 << 13,  // Inverts the accumulator.
    RAISE = 1 << 14,   // Raises it to the row's index.
    END = 1 << 15,     // Multiplies the sum by it.

    // With LOAD.
    NEXT_ROW = 1 << 0,
    SPILLED = 1 << 1,
    SCATTERED = 1 << 2,  // The rows, shifted right by byte 4, are no aligned vector.
};

enum Sign : u32 { PLUS = 1, MINUS = 2, FROM = 4 };

// kernels/src/air.rs mirrors this and documents each field.
struct Job {
    u64 parts[MAX_PARTS];
    u64 output;
    u32 columns;
    u32 has_sum;
    u32 log_cycle;
    u32 log_rows;
    u32 is_reversed;
    u32 slots;
    u64 spill_bytes;

    // Converts between a position among 2^bits rows and an index in natural order.
    INLINE u32 reorder(u32 row, u32 bits) const {
        return is_reversed ? reverse_bits(row, bits) : row;
    }

    INLINE u32 next(u32 row) const {
        const u32 within = low_bits(row, log_cycle);
        return row - within +
               reorder(low_bits(reorder(within, log_cycle) + 1, log_cycle), log_cycle);
    }
};
static_assert(sizeof(Job) == 72);

struct alignas(16) Entry {
    u32 head;
    u32 tail;
    u64 immediate;

    template <int INDEX>
    INLINE u32 byte() const {
        return __byte_perm(INDEX < 4 ? head : tail, 0, 0x4440 + INDEX % 4);
    }
};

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

    INLINE Machine(const Job& job, u32 tile)
        : job(job), lane(threadIdx.x % 32), row((tile * 32 + lane) * ROWS) {
        // This tells the compiler that the whole warp reads the same entries.
        warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
        slots = slots_of(warp);
        window = shared_memory<Entry>() + warp * (job.slots * 32 + WINDOW) + job.slots * 32;
        spills = (u64{blockIdx.x} * (blockDim.x / 32) + warp) * job.spill_bytes + lane * 16;
        // Threads past the last row repeat others' work, and store nothing.
        each([&](int i) {
            local[i] = low_bits(row + i, job.log_rows);
            next[i] = job.next(local[i]);
        });
        // In bit-reversed order a vector is followed by a vector, but for the last of its cycle.
        const bool follows = next[0] % ROWS == 0 && next[1] == next[0] + 1;
        scattered = follows ? SCATTERED : SCATTERED | NEXT_ROW;
    }

    INLINE void run() {
        u64 code = 0;
        unrolled<MAX_PARTS>([&](auto part) { code = warp == part ? job.parts[part] : code; });
        while (true) {
            __syncwarp();
            unrolled<WINDOW / 32>(
                [&](auto i) { window[i * 32 + lane] = load_table<Entry>(code, i * 32 + lane); });
            __syncwarp();
            const Entry* at = window;
            Entry upcoming = *at;
            u32 used = 0;
            do {
                const Entry entry = upcoming, *const current = at;
                at += entry.template byte<7>();
                used += entry.template byte<7>();
                upcoming = *at;
                if ((entry.head & 0xffff) < LOAD) {
                    compute(entry, current + 1);
                } else if (!(entry.head & LOAD)) {
                    if (entry.head & END) return;
                    run_rare(entry);
                } else if (__any_sync(~0u, entry.template byte<5>() & scattered)) {
                    load_batch(current, entry.template byte<7>(),
                               [&](Entry e) { return gather(e); });
                } else {
                    load_batch(current, entry.template byte<7>(),
                               [&](Entry e) { return fetch(e); });
                }
            } while (used < WINDOW - MAX_BATCH);
            code += used * sizeof(Entry);
        }
    }

    // Adds the scaled sums of the block's warps, through their first slots.
    INLINE void store_sum() {
        unrolled<E::DEGREE>([&](auto d) {
            slot(d) = from([&](int i) { return F::mul(sums[i][d].finish(), held.at[i]); });
        });
        __syncthreads();
        for (u32 d = warp; d < E::DEGREE; d += blockDim.x / 32) {
            held = {};
            for (u32 part = 0; part < blockDim.x / 32; ++part) add(PLUS, slots_of(part)[d * 32]);
            store_held(job.output + (u64{d} << job.log_cycle) * sizeof(Value));
        }
        __syncthreads();
    }

  private:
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

    // This lane's part of a warp's first slot.
    INLINE Vector* slots_of(u32 part) const {
        return shared_memory<Vector>() + part * (job.slots * 32 + WINDOW) + lane;
    }

    INLINE Vector& slot(u32 index) const {
        return *reinterpret_cast<Vector*>(reinterpret_cast<char*>(slots) + index * 512);
    }

    template <int BYTE>
    INLINE Vector operand(const Entry& entry) const {
        const u32 index = entry.template byte<BYTE>();
        if (index != IMMEDIATE) return slot(index);
        return from([&](int) { return static_cast<Value>(entry.immediate); });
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

    INLINE void compute(const Entry& entry, const Entry* following) {
        constexpr u32 SIGNS = PLUS | MINUS | FROM;
        if (entry.head & GET) held = operand<3>(entry);
        if (entry.head & BEFORE * SIGNS) add(entry.head / BEFORE, operand<4>(entry));
        if (entry.head & FACTOR) {
            const Vector factor = operand<5>(entry);
            held = from([&](int i) { return F::mul(held.at[i], factor.at[i]); });
        }
        if (entry.head & AFTER * SIGNS) add(entry.head / AFTER, operand<6>(entry));
        if (entry.head & KEEP) slot(entry.template byte<2>()) = held;
        if (!(entry.head & WEIGHT)) return;
        const Vector weight = *reinterpret_cast<const Vector*>(following);
        each([&](int i) {
            unrolled<E::DEGREE>([&](auto d) { sums[i][d].add(held.at[i], weight.at[d]); });
        });
    }

    INLINE Vector fetch(const Entry& entry) const {
        const u64 offset = u64{entry.head & NEXT_ROW ? next[0] : local[0]} * sizeof(Value);
        return load_data<Vector>(entry.immediate + (entry.head & SPILLED ? spills : offset));
    }

    INLINE Vector gather(const Entry& entry) const {
        if (!(entry.head & scattered)) return fetch(entry);
        return from([&](int i) {
            const u64 index =
                (entry.head & NEXT_ROW ? next[i] : local[i]) >> entry.template byte<4>();
            return load_data<Value>(entry.immediate + index * sizeof(Value));
        });
    }

    // Starts all the loads before it waits for any.
    template <int COUNT = MAX_BATCH, class Read>
    INLINE void load_batch(const Entry* entries, u32 count, Read read) {
        const Entry entry = *entries;
        const Vector value = read(entry);
        if constexpr (COUNT > 1) {
            if (count > MAX_BATCH - COUNT + 1) load_batch<COUNT - 1>(entries + 1, count, read);
        }
        slot(entry.template byte<2>()) = value;
    }

    INLINE void store_held(u64 column) const {
        each([&](int i) {
            const u64 cycle = local[i] >> job.log_cycle;
            const u64 index =
                (cycle * job.columns << job.log_cycle) + low_bits(local[i], job.log_cycle);
            if (local[i] == row + i) store_data(column + index * sizeof(Value), held.at[i]);
        });
    }

    INLINE void run_rare(const Entry& entry) {
        if (entry.head & SPILL) {
            store_data(entry.immediate + spills, slot(entry.template byte<2>()));
        } else if (entry.head & STORE) {
            store_held(entry.immediate);
        } else if (entry.head & INVERT) {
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
#pragma unroll 1
        for (u32 bit = job.log_rows; bit-- > 0;) {
            each([&](int i) {
                const bool is_set = job.reorder(local[i], job.log_rows) >> bit & 1;
                held.at[i] = F::mul(F::mul(held.at[i], held.at[i]), is_set ? base.at[i] : F::one());
            });
        }
    }

    const Job& job;
    const u32 lane, row;
    u32 warp;
    Vector* slots;
    Entry* window;
    // The offset of this thread's spilled values.
    u64 spills;
    u32 local[ROWS], next[ROWS];
    // The flags of the loads that this thread makes one row at a time.
    u32 scattered;
    Vector held = {};
    typename F::Sum sums[ROWS][E::DEGREE];
};

template <class E>
INLINE void interpret(const Job& job) {
    const u32 tiles = ((1u << job.log_rows) - 1) / (32 * Machine<E>::ROWS) + 1;
    for (u32 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        Machine<E> machine(job, tile);
        machine.run();
        if (job.has_sum) machine.store_sum();
    }
}

}  // namespace provium::air
