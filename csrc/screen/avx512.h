/* What the two sets of kernels for AVX-512 VNNI share. */
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,popcnt")))
#define LANES 16
#include "vectors.h"

typedef Ints Sums;

STEP Ints totals(Sums sums) { return sums; }

STEP Sums add_products(Sums sums, Ints a, Ints b) {
    /* With the intrinsic, GCC 12 copies every sum to another register on every turn of a loop. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

STEP int mask_reaching(const float *values, float floor) {
    return _mm512_cmp_ps_mask(_mm512_loadu_ps(values), _mm512_set1_ps(floor), _CMP_GE_OQ);
}

STEP int list_lanes(int mask, int32_t first, uint32_t *out) {
    const Ints lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(mask, (__m512i)(lanes + first)));
    return __builtin_popcount(mask);
}

#include "kernels.h"
