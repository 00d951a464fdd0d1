// The cycles of PLONK's permutation. `permutation_list` lists the cells' ids and positions row by
// row, that list is sorted by id, and `permutation_link` finds each cell's successor in it.
// `labels` in map.cuh turns those into elements.
//
// Launch: blocks of THREADS, a thread for each cell, and no shared memory.

#include "vector/batch.cuh"
#include "vector/params.cuh"

namespace provium::vector {

INLINE void list_cells(const Cells& job) {
    const u32 cell = blockIdx.x * THREADS + threadIdx.x;
    if (cell >= job.len) return;
    const u32 row = cell / job.columns, column = cell % job.columns;
    const u32 position = job.is_row_major ? cell : column << job.log_rows | row;
    set_element(job.ids, cell, element<u32>(job.variables, position, job.len));
    set_element(job.positions, cell, position);
}

// The first entry with the same id as `entry`, in a number of steps logarithmic in its distance.
INLINE u32 first_with(const Cells& job, u32 id, u32 entry) {
    // An index below zero wraps round, and reads the id 0.
    const auto has_id = [&](u64 back) {
        return element<u32>(job.ids, entry - back, job.len) == id;
    };
    u64 step = 1;
    for (; has_id(step); step *= 2) entry -= step;
    while ((step /= 2) != 0) {
        if (has_id(step)) entry -= step;
    }
    return entry;
}

INLINE void link_cells(const Cells& job) {
    const u32 entry = blockIdx.x * THREADS + threadIdx.x;
    if (entry >= job.len) return;
    const u32 id = element<u32>(job.ids, entry, job.len);
    const u32 following = element<u32>(job.ids, entry + 1, job.len);
    const u32 position = element<u32>(job.positions, entry, job.len);
    const u32 next = id == 0 ? entry : id == following ? entry + 1 : first_with(job, id, entry);
    if (position < job.len)
        set_element(job.next, position, element<u32>(job.positions, next, job.len));
}

}  // namespace provium::vector

PROVIUM_VECTOR_KERNEL(permutation_list, Cells, provium::vector::THREADS, 4, list_cells)
PROVIUM_VECTOR_KERNEL(permutation_link, Cells, provium::vector::THREADS, 4, link_cells)
