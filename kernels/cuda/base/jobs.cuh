// One launch for a list of jobs, each of which has some of the launch's blocks.
#pragma once

#include "base/memory.cuh"

namespace provium {

// kernels/src/lib.rs mirrors this and documents each field.
struct Jobs {
    u64 starts;
    u64 jobs;
    u32 count;
    u32 blocks;

    // The job of the launch's `block`, which becomes the number among that job's own.
    template <class Job>
    INLINE const Job& find(u32& block) const {
        u32 first = 0;
#pragma unroll 1
        for (u32 len = count; len > 1; len -= len / 2) {
            if (load_table<u32>(starts, first + len / 2) <= block) first += len / 2;
        }
        block -= load_table<u32>(starts, first);
        return reinterpret_cast<const Job*>(jobs)[first];
    }
};

}  // namespace provium
