// BabyBear, the field of order 2^31 - 2^27 + 1.
#pragma once

#include "field/monty31.cuh"

namespace provium {

using BabyBear = Monty31<0x78000001>;

}  // namespace provium
