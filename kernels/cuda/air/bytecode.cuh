// The interpreter's argument and bytecode. kernels/src/air.rs mirrors them and documents each
// field. The host writes every instruction, so the kernel checks none.
#pragma once

#include <cstddef>

#include "base/jobs.cuh"

namespace provium::air {

constexpr int WARPS = 4;
constexpr int MAX_BATCH = 8;
constexpr int WINDOW = 32;
constexpr u32 IMMEDIATE = 0xff;

enum Flag : u32 {
    // Arithmetic on the accumulator. An instruction has any of these, which are done in this order.
    GET = 1 << 0,     // Replaces it by an argument.
    BEFORE = 1 << 1,  // Times a `Sign`: adds or subtracts an argument.
    FACTOR = 1 << 4,  // Multiplies by an argument.
    AFTER = 1 << 5,   // Times a `Sign`: adds or subtracts an argument.
    KEEP = 1 << 8,    // Copies it to the instruction's slot.
    FOLD = 1 << 9,    // Adds its product with the power of alpha that follows to the sum.

    // An instruction has one of these at most, and then no arithmetic.
    LOAD = 1 << 10,    // Fills the slot from the address.
    SPILL = 1 << 11,   // Copies the slot to the address.
    STORE = 1 << 12,   // Copies the accumulator to the output's column at the address.
    INVERT = 1 << 13,  // Inverts the accumulator.
    RAISE = 1 << 14,   // Raises it to the row's index.
    END = 1 << 15,     // Multiplies the sum by it.

    // With LOAD.
    NEXT_ROW = 1 << 0,
    SPILLED = 1 << 1,
    SCATTERED = 1 << 2,  // The rows are repeated, or are no aligned vector.
};

enum Sign : u32 { PLUS = 1, MINUS = 2, FROM = 4 };

// Positions among an instruction's `arguments`.
enum Position : int {
    GET_AT = 0,
    BEFORE_AT = 1,
    FACTOR_AT = 2,
    AFTER_AT = 3,
    // A load has no arguments, and keeps these in their place.
    LOG_REPEATS_AT = 1,
    BATCH_FLAGS_AT = 2,
};

struct Instruction {
    unsigned short flags;
    unsigned char slot;
    unsigned char arguments[4];
    unsigned char len;
    u64 immediate;
};

// The first two words of an `Instruction`: all but its immediate value.
struct alignas(8) Head {
    u32 words[2];

    // The flags, with other fields above them.
    INLINE u32 flag_word() const { return words[0]; }

    INLINE bool has(u32 flags) const { return flag_word() & flags; }

    INLINE bool is_arithmetic() const { return !has(0x10000 - LOAD); }

    // Each of these gives `base` plus `scale` times its field, in one instruction.
    INLINE u32 slot(u32 scale, u32 base) const {
        return byte<offsetof(Instruction, slot)>(scale, base);
    }

    template <Position AT>
    INLINE u32 argument(u32 scale = 1, u32 base = 0) const {
        return byte<offsetof(Instruction, arguments) + AT>(scale, base);
    }

    INLINE u32 len(u32 scale = 1, u32 base = 0) const {
        return byte<offsetof(Instruction, len)>(scale, base);
    }

  private:
    // The scale has 16 bits.
    template <int OFFSET>
    INLINE u32 byte(u32 scale, u32 base) const {
        const u32 scales = scale << OFFSET % 2 * 16, word = words[OFFSET / 4];
        return OFFSET % 4 < 2 ? __dp2a_lo(scales, word, base) : __dp2a_hi(scales, word, base);
    }
};

// An `Instruction` as the words that one load gives, or 16 bytes of the power of alpha after one.
struct alignas(16) Entry {
    Head head;
    u64 immediate;
};
static_assert(sizeof(Entry) == sizeof(Instruction) && offsetof(Instruction, flags) == 0);
static_assert(offsetof(Entry, immediate) == offsetof(Instruction, immediate));

struct ProgramRuns {
    Jobs jobs;
    u32 first_block;
    u32 end_block;
    u32 slots;
    u32 spill_bytes;
};

struct ProgramRun {
    u64 parts;
    u64 output;
    u32 columns;
    u32 has_sum;
    u32 log_coset;
    u32 log_rows;
    u32 is_reversed;
    u32 log_warps;
    u32 blocks_per_tile;
    u32 unused;

    // Converts between a position among 2^bits rows and an index in natural order.
    INLINE u32 reorder(u32 row, u32 bits) const {
        return is_reversed ? reverse_bits(row, bits) : row;
    }

    INLINE u32 next(u32 row) const {
        const u32 within = low_bits(row, log_coset);
        return row - within +
               reorder(low_bits(reorder(within, log_coset) + 1, log_coset), log_coset);
    }
};

}  // namespace provium::air
