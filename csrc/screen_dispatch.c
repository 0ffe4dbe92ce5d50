/* Compiles screen_kernels.h once per instruction set, and chooses among them at run time. */
#include "screen.h"

#include <math.h>

#define ISA portable
#define TARGET
#define LANES 4
#if defined(__SSE2__)
#include <immintrin.h>
#define ADD_PAIR_PRODUCTS(sum, a, b) sum += (Ints)_mm_madd_epi16((__m128i)a, (__m128i)b)
#else
#define LOW_HALF(v) ((((v) & 0xffff) ^ 0x8000) - 0x8000)
#define ADD_PAIR_PRODUCTS(sum, a, b) sum += LOW_HALF(a) * LOW_HALF(b) + (a >> 16) * (b >> 16)
#endif
#include "screen_kernels.h"

#if defined(__x86_64__)
#define ISA avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define ADD_PAIR_PRODUCTS(sum, a, b) sum += (Ints)_mm256_madd_epi16((__m256i)a, (__m256i)b)
#include "screen_kernels.h"

#define ISA avx512vnni
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,fma,popcnt")))
#define LANES 16
/* With the intrinsic, GCC 12 copies every sum to another register on every turn of the loop. */
#define ADD_PAIR_PRODUCTS(sum, a, b) __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#include "screen_kernels.h"
#endif

const Kernels *supported_kernels(int rank) {
    const Kernels *found[4] = {NULL};
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        found[count++] = &kernels_avx512vnni;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = &kernels_avx2;
#endif
    found[count++] = &kernels_portable;
    return rank < count ? found[rank] : NULL;
}
