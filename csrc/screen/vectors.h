/* Vector types and helpers for one instruction set. The includer defines TARGET and LANES. */
#include <math.h>

#include "screen.h"

#ifndef WINOGRAD
#define WINOGRAD 0
#endif

#define KERNEL TARGET static
#define STEP TARGET INLINE
#define UNROLL _Pragma("GCC unroll 16")
#define SIMD _Pragma("omp simd")

enum { PARTS = BLOCK / LANES, TILE_ROWS = 2 * LANES }; /* vectors in a block, and rows in a tile */

typedef int32_t Code __attribute__((may_alias)); /* two 16-bit codes */
typedef int32_t Ints __attribute__((vector_size(4 * LANES), aligned(2), may_alias));
typedef uint32_t Unsigneds __attribute__((vector_size(4 * LANES)));
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef double Doubles __attribute__((vector_size(4 * LANES), aligned(8), may_alias));

#if LANES == 16
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif

#if defined(__clang__)
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (Ints){lanes})
#endif

/* Rounds BLOCK values to nearest: adding 1.5 * 2^23 leaves the integer in the low bits. */
STEP void round_block(const float *values, float factor, int16_t *out) {
    typedef int16_t Shorts __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
    UNROLL for (int p = 0; p < PARTS; p++) {
        const Ints rounded = (Ints)(((const Floats *)values)[p] * factor + 0x1.8p23f);
        ((Shorts *)out)[p] = __builtin_convertvector(rounded, Shorts);
    }
}

/* The step that keeps a vector's codes within `norm` together and PEAK each, given the sums of its
 * squares and fourth powers. The latter bounds the largest value, and costs one operation. */
STEP double step_for(double squares, double fourths, double norm) {
    const double by_norm = squares * (1 / norm / norm);
    const double by_peak = sqrt(fourths) * (1. / PEAK / PEAK);
    const double step = sqrt(by_peak > by_norm ? by_peak : by_norm);
    return ((step > 1e-30) & (step < 1e38)) ? step : 1e-30;
}

STEP double lane_sum(Doubles values) {
    typedef double Two __attribute__((vector_size(16), aligned(8), may_alias));
    Two sum = ((Two *)&values)[0];
    UNROLL for (int k = 1; k < LANES / 4; k++) sum += ((Two *)&values)[k];
    return sum[0] + sum[1];
}

STEP Floats square_roots(Floats values) {
    float lanes[LANES];
    SIMD for (int r = 0; r < LANES; r++) lanes[r] = sqrtf(values[r]);
    return *(Floats *)lanes;
}

#if LANES < 16 /* AVX-512 has an instruction for this */
/* For each mask of four lanes, the lanes that are set. */
static const uint32_t SET_LANES[16][4] = {
    {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
    {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};

/* Lists first + lane for each lane of a mask, and counts them. */
STEP int list_lanes(int mask, uint32_t first, uint32_t *out) {
    typedef uint32_t Four __attribute__((vector_size(16), aligned(4), may_alias));
    int found = 0;
    UNROLL for (int lane = 0; lane < LANES; lane += 4) {
        const int four = mask >> lane & 15;
        *(Four *)(out + found) = *(const Four *)SET_LANES[four] + (first + lane);
        found += 0x4332322132212110 >> 4 * four & 7;
    }
    return found;
}
#endif
