/* The kernels for x86 processors with AVX-512 VNNI. */
#if defined(__x86_64__)
#include "avx512.h"
const Kernels avx512_kernels = KERNELS_NAMED("avx512vnni");
#endif
