#include <provium/fields.cuh>

using provium::KoalaBear;

// A thread for each row of a column-major trace. Row i holds the Fibonacci numbers i and i + 1.
extern "C" __global__ void fibonacci(KoalaBear* trace, unsigned int rows) {
    const unsigned int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    KoalaBear a = KoalaBear::zero();
    KoalaBear b = KoalaBear::one();
    for (int bit = 31; bit >= 0; --bit) {
        const KoalaBear even = a * (b + b - a);
        const KoalaBear odd = a * a + b * b;
        const bool is_set = row >> bit & 1;
        a = is_set ? odd : even;
        b = is_set ? even + odd : odd;
    }
    trace[row] = a;
    trace[rows + row] = b;
}
