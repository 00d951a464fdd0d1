#include "field/bn254.cuh"
#include "field/tensor_coordinate.cuh"
#include "msm/affine.cuh"
#include "msm/entries.cuh"

using namespace provium;

PROVIUM_MSM_KERNEL(bn254_g2, halve, Sum, Quadratic<TensorCoordinateField<Bn254Q>>, 2)
