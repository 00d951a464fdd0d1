// The trace of SP1's Global chip: `global_lift`, a scan of the points, and then `global_rows`.

#include "sp1/lift.cuh"
#include "sp1/rows.cuh"

using namespace provium::sp1;

extern "C" __global__ void __launch_bounds__(LIFT_THREADS, 5)
    global_lift(const __grid_constant__ GlobalTrace job) {
    lift(job);
}

extern "C" __global__ void __launch_bounds__(ROW_THREADS)
    global_rows(const __grid_constant__ GlobalTrace job) {
    rows(job);
}
