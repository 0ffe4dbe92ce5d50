/* The kernels for x86 processors with AVX2 and FMA. */
#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#include "vectors.h"

typedef Ints Sums;

STEP Ints totals(Sums sums) { return sums; }

STEP Sums add_products(Sums sums, Ints a, Ints b) {
    return sums + (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

STEP int mask_reaching(const float *values, float floor) {
    return _mm256_movemask_ps((__m256)(*(const Floats *)values >= floor));
}

#include "kernels.h"
const Kernels avx2_kernels = KERNELS_NAMED("avx2");
#endif
