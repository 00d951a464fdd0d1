#include "field/bn254.cuh"
#include "field/tensor_coordinate.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM_KERNEL(bn254_g1_tensor, accumulate, Sum, TensorCoordinateField<Bn254Q>, 4)
