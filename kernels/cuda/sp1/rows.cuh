// Writes the cells that `lift` left out, checks the events and the sums, and reports the digest.
//
// Layout: the trace is column-major.
// Launch: a thread for each row, in blocks of ROW_THREADS, and no shared memory.
#pragma once

#include "sp1/poseidon2.cuh"

namespace provium::sp1 {

constexpr u32 ROW_THREADS = 256;

// One row of the trace. As the observer of a permutation it records the states.
struct Row {
    const Job& job;
    u32 index;

    // Nothing reads these cells soon, so they should not push the points out of L2.
    INLINE void set(u32 column, u32 word) const { __stcs(&job.cell(index, column), word); }

    INLINE void set_integer(u32 column, u32 value) const { set(column, F::from_integer(value)); }

    INLINE void set_flag(u32 column, bool flag) const { set(column, flag ? F::ONE : 0); }

    template <int COUNT>
    INLINE void set(u32 column, const u32 (&words)[COUNT]) const {
        u32* cell = &job.cell(index, column);
        unrolled<COUNT>([&](int i) {
            __stcs(cell, words[i]);
            cell += job.height;
        });
    }

    INLINE void set(u32 column, const Point& point) const {
        set(column, point.x.at);
        set(column + 7, point.y.at);
    }

    INLINE void before_full_round(u32 round, const State& state) const {
        set(job.chip.columns.full_rounds + 16 * round, state.at);
    }

    INLINE void before_partial_rounds(const State& state) const {
        set(job.chip.columns.partial_input, state.at);
    }

    INLINE void after_partial_round(u32 round, u32 first) const {
        set(job.chip.columns.partial_rounds + round, first);
    }
};

INLINE bool is_accepted(const Event& event, const Chip& chip) {
    u32 largest = 0;
    unrolled<8>([&](int i) { largest = max(largest, event.message[i]); });
    return largest < F::P && event.is_receive() <= 1 && event.kind() < chip.kind_limit;
}

INLINE void write_sums(const Job& job, const Row& row) {
    const Chip& chip = job.chip;
    Point before = chip.start;
    Point after = chip.padding_sum;
    if (row.index < job.count) {
        before = job.points[row.index];
        after = job.points[row.index + 1];
        if (after.is_infinity()) report(job.summary->at_infinity, row.index);
    }
    if (row.index == 0) job.summary->digest = job.points[job.count];
    row.set(chip.columns.sum_before, before);
    row.set(chip.columns.sum_after, after);
}

// A padding row is that of an event of zeros, except for its point and its flags.
INLINE void rows(const Job& job) {
    const Row row{job, blockIdx.x * ROW_THREADS + threadIdx.x};
    if (row.index >= job.height) return;
    const Chip& chip = job.chip;
    const Columns& columns = chip.columns;
    const bool is_real = row.index < job.count;

    Event event{};
    u32 offset = 0;
    u32 range = 0;
    if (is_real) {
        event = job.events[row.index];
        offset = F::to_integer(job.cell(row.index, columns.offset));
        const u32 last = F::to_integer(job.cell(row.index, columns.point + 13));
        range = min(last, F::P - last) - 1;
        if (!is_accepted(event, chip)) report(job.summary->out_of_range, row.index);
    } else {
        row.set(columns.offset, 0);
        row.set(columns.point + 7, chip.padding_point.y.at);
    }
    write_sums(job, row);
    unrolled<8>([&](int i) { row.set_integer(columns.message + i, event.message[i]); });
    row.set_integer(columns.kind, event.kind());
    row.set_integer(columns.limbs, event.message[0] & 0xffff);
    row.set_integer(columns.limbs + 1, event.message[0] >> 16 & 0xff);
    unrolled<4>([&](int i) { row.set_integer(columns.range_bytes + i, range >> 8 * i & 0xff); });
    row.set_flag(columns.is_real, is_real);
    row.set_flag(columns.is_receive, event.is_receive() != 0);
    row.set_flag(columns.is_send, is_real && event.is_receive() == 0);
    row.set_integer(columns.index, is_real ? row.index : 0);

    State state = hash_input(event, offset);
    row.set(columns.full_rounds, state.at);
    permute(state, chip.constants, row);
    row.set(columns.output, state.at);
    const auto x = [&](int i) { return is_real ? state.at[i] : chip.padding_point.x.at[i]; };
    row.set(columns.point, Septic::from(x).at);
}

}  // namespace provium::sp1
