// Hashes each event to the septic curve by try-and-increment, which finds its point and its offset.
//
// An offset gives a square with probability one half, and only then is the expensive square root
// worth taking. So a warp keeps two stacks in shared memory, and works on 32 entries of one at a
// time: `tries` holds events with their next offset, and `squares` those that wait for a root. The
// one root in 127 that is out of range goes back to `tries`. Warps take new events from a counter
// as they need them, and once there are none, idle lanes try the later offsets of those that
// remain.
//
// Layout: the trace is column-major, and event i has row i and point i + 1.
// Launch: any number of blocks of LIFT_THREADS, with a `Stacks` of shared memory for each warp.
#pragma once

#include "sp1/poseidon2.cuh"

namespace provium::sp1 {

constexpr u32 LIFT_THREADS = 128;

// A receive has the root whose last coefficient lies from 1 to this, and a send has the other.
constexpr u32 RECEIVE_LIMIT = 63 << 24;

struct Try {
    u32 event;
    u32 offset;
};

// Eleven words, so that neighbouring entries start in different banks.
struct Square {
    Try origin;
    Septic value;
    u32 norm;
    u32 unused;
};

// Events are taken only to bring `tries` to 32 while `squares` is below 32, so a warp holds fewer
// than 64 in all.
struct Stacks {
    Try tries[64];
    Square squares[64];
};
static_assert(sizeof(Stacks) == 3328);

class Lifter {
  public:
    INLINE explicit Lifter(const Job& job)
        : job(job), stacks(shared_memory<Stacks>()[threadIdx.x / 32]), lane(threadIdx.x % 32) {}

    INLINE void run() {
        for (;;) {
            if (squares < 32) take_events();
            if (squares < 32 && tries > 0) {
                try_offsets();
            } else if (squares > 0) {
                take_roots();
            } else {
                return;
            }
        }
    }

  private:
    INLINE void take_events() {
        if (tries >= 32 || !has_events) return;
        const u32 wanted = 32 - tries;
        u32 first = 0;
        if (lane == 0) first = atomicAdd(&job.summary->taken, wanted);
        first = min(__shfl_sync(ALL_LANES, first, 0), job.count);
        const u32 taken = min(wanted, job.count - first);
        if (lane < taken) stacks.tries[tries + lane] = {first + lane, 0};
        tries += taken;
        has_events = taken == wanted;
        __syncwarp();
    }

    // Each of up to 32 events gets a team of lanes for consecutive offsets. The first square wins.
    INLINE void try_offsets() {
        const u32 teams = min(tries, 32);
        const u32 width = 32 / teams;
        const u32 team = lane / width, rank = lane % width;
        tries -= teams;
        Try mine = stacks.tries[tries + min(team, teams - 1)];
        mine.offset += rank;
        __syncwarp();

        State state = hash_input(job.events[mine.event], mine.offset);
        permute(state, job.chip.constants, Unobserved{});
        const Septic x = Septic::from([&](int i) { return state.at[i]; });
        const Septic value = septic::cubic(x);
        const u32 norm = value.norm();
        const bool found =
            septic::is_square(norm) && team < teams && mine.offset < job.chip.offset_limit;

        const u32 finders = low_bits(__ballot_sync(ALL_LANES, found) >> (lane - rank), width);
        const bool wins = found && low_bits(finders, rank) == 0;
        const u32 slot = reserve(squares, wins);
        if (wins) {
            stacks.squares[slot] = {mine, value, norm, 0};
            job.points[mine.event + 1].x = x;
        }
        retry(team < teams && rank == 0 && finders == 0, {mine.event, mine.offset + width});
    }

    INLINE void take_roots() {
        const u32 count = min(squares, 32);
        squares -= count;
        const Square mine = stacks.squares[squares + min(lane, count - 1)];
        const bool is_receive = job.events[mine.origin.event].is_receive() != 0;
        const Septic root = septic::square_root(mine.value, mine.norm);

        const u32 last = F::to_integer(root.at[6]);
        const bool is_low = last - 1 < RECEIVE_LIMIT;
        const bool is_high = last >= F::P - RECEIVE_LIMIT;
        if (lane < count && (is_low || is_high)) {
            finish(mine.origin, is_low == is_receive ? root : Septic{} - root);
        }
        retry(lane < count && !is_low && !is_high, {mine.origin.event, mine.origin.offset + 1});
    }

    // Puts `next` back for the lanes that ask, unless its offsets have run out.
    INLINE void retry(bool asks, Try next) {
        const bool has_offsets = next.offset < job.chip.offset_limit;
        const u32 slot = reserve(tries, asks && has_offsets);
        if (asks && has_offsets) {
            stacks.tries[slot] = next;
        } else if (asks) {
            // The later kernels still run, and must find something to read.
            report(job.summary->not_lifted, next.event);
            job.points[next.event + 1].x = {};
            finish(next, {});
        }
        __syncwarp();
    }

    INLINE void finish(Try done, const Septic& y) const {
        const Columns& columns = job.chip.columns;
        job.points[done.event + 1].y = y;
        unrolled<7>([&](int i) { job.cell(done.event, columns.point + 7 + i) = y.at[i]; });
        job.cell(done.event, columns.offset) = F::from_integer(done.offset);
    }

    // Grows a stack by a slot for each lane that asks, and returns this lane's.
    INLINE u32 reserve(u32& size, bool asks) const {
        const u32 askers = __ballot_sync(ALL_LANES, asks);
        const u32 slot = size + __popc(low_bits(askers, lane));
        size += __popc(askers);
        return slot;
    }

    const Job& job;
    Stacks& stacks;
    const u32 lane;
    u32 tries = 0;
    u32 squares = 0;
    bool has_events = true;
};

// Writes the start and the events' points to `points`, and each y and offset to the trace.
INLINE void lift(const Job& job) {
    if (blockIdx.x == 0 && threadIdx.x == 0) job.points[0] = job.chip.start;
    Lifter(job).run();
}

}  // namespace provium::sp1
