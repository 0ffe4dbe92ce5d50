/* The AVX-512 kernels for processors that can add vectors while all their multipliers are busy. */
#if defined(__x86_64__)
#define WINOGRAD 1
#include "avx512.h"
const Kernels winograd_kernels = KERNELS_NAMED("avx512winograd");
#endif
