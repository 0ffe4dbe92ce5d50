/* Chooses among the instruction sets at run time. */
#include "screen.h"

extern const Kernels winograd_kernels, avx512_kernels, avx2_kernels, neon_kernels, portable_kernels;

const Kernels *supported_kernels(int rank) {
    const Kernels *found[4];
    int count = 0;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
        /* AMD's cores have two more vector adders than multipliers. Intel's have none to spare. */
        const int is_amd = __builtin_cpu_is("amd") != 0;
        found[is_amd] = &avx512_kernels;
        found[!is_amd] = &winograd_kernels;
        count = 2;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        found[count++] = &avx2_kernels;
#elif defined(__aarch64__)
    found[count++] = &neon_kernels;
#endif
    found[count++] = &portable_kernels;
    return rank < count ? found[rank] : NULL;
}
