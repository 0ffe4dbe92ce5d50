/* Inner loops that need vector types or a simd pragma, which Cython cannot write. */
#pragma once
#include <stddef.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
#define CLONED __attribute__((target_clones("avx2", "default")))
#else
#define CLONED
#endif

/* y = M x, for rows too short to repay a call to BLAS. */
CLONED static void multiply_short(int rows, int columns, const double *M, const double *x,
                                  double *y) {
    /* GCC sums the lanes of a simd reduction through memory, which outlasts such short rows. */
    typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));
    for (int i = 0; i < rows; i++, M += columns) {
        Four even = {0}, odd = {0};
        int j = 0;
        for (; j + 8 <= columns; j += 8) {
            even += *(const Four *)(M + j) * *(const Four *)(x + j);
            odd += *(const Four *)(M + j + 4) * *(const Four *)(x + j + 4);
        }
        even += odd;
        double sum = (even[0] + even[2]) + (even[1] + even[3]);
        for (; j < columns; j++) sum += M[j] * x[j];
        y[i] = sum;
    }
}

/* The largest weights[f][g] * (values[f] - values[g])^2, for g < f. */
CLONED static double widest_gap(const double *values, const double *weights, ptrdiff_t size) {
    double widest = 0;
    for (ptrdiff_t f = 1; f < size; f++) {
#pragma omp simd reduction(max : widest)
        for (ptrdiff_t g = 0; g < f; g++) {
            const double gap = values[f] - values[g], score = weights[f * size + g] * gap * gap;
            widest = score > widest ? score : widest;
        }
    }
    return widest;
}
