// The extension fields from which STARKs draw their challenges, with Plonky3's moduli.
#pragma once

#include "field/babybear.cuh"
#include "field/extension.cuh"
#include "field/goldilocks.cuh"
#include "field/koalabear.cuh"

namespace provium {

// X^4 - 11, X^5 - 2 and X^8 - 11.
using BabyBear4 = Extension<BabyBear, Monic<-11, 0, 0, 0>>;
using BabyBear5 = Extension<BabyBear, Monic<-2, 0, 0, 0, 0>>;
using BabyBear8 = Extension<BabyBear, Monic<-11, 0, 0, 0, 0, 0, 0, 0>>;

// X^4 - 3, X^5 + X^2 - 1 and X^8 - 3.
using KoalaBear4 = Extension<KoalaBear, Monic<-3, 0, 0, 0>>;
using KoalaBear5 = Extension<KoalaBear, Monic<-1, 0, 1, 0, 0>>;
using KoalaBear8 = Extension<KoalaBear, Monic<-3, 0, 0, 0, 0, 0, 0, 0>>;

// X^2 - 7, X^3 - X - 1 and X^5 - 3.
using Goldilocks2 = Extension<Goldilocks, Monic<-7, 0>>;
using Goldilocks3 = Extension<Goldilocks, Monic<-1, -1, 0>>;
using Goldilocks5 = Extension<Goldilocks, Monic<-3, 0, 0, 0, 0>>;

}  // namespace provium
