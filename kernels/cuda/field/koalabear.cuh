// KoalaBear, the field of order 2^31 - 2^24 + 1.
#pragma once

#include "field/monty31.cuh"

namespace provium {

using KoalaBear = Monty31<0x7f000001>;

}  // namespace provium
