/* The kernels for any processor. They use SSE2 on x86, where it is always there. */
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#define TARGET
#define LANES 4
#include "vectors.h"

typedef Ints Sums;

STEP Ints totals(Sums sums) { return sums; }

STEP Sums add_products(Sums sums, Ints a, Ints b) {
#if defined(__SSE2__)
    return sums + (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    const Ints low_a = (Ints)((Unsigneds)a << 16) >> 16, low_b = (Ints)((Unsigneds)b << 16) >> 16;
    return sums + low_a * low_b + (a >> 16) * (b >> 16);
#endif
}

STEP int mask_reaching(const float *values, float floor) {
    const Ints hits = *(const Floats *)values >= floor;
#if defined(__SSE2__)
    return _mm_movemask_ps((__m128)hits);
#else
    return (hits[0] & 1) | (hits[1] & 2) | (hits[2] & 4) | (hits[3] & 8);
#endif
}

#include "kernels.h"
const Kernels portable_kernels = KERNELS_NAMED("portable");
