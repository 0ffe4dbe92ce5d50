/* The kernels for 64-bit Arm processors, all of which have NEON. */
#if defined(__aarch64__)
#include <arm_neon.h>

#define TARGET
#define LANES 4
#include "vectors.h"

/* NEON adds each product to a lane of its own, so the pairs are added up only at the end. */
typedef struct {
    int32x4_t low, high;
} Sums;

STEP Ints totals(Sums sums) { return (Ints)vpaddq_s32(sums.low, sums.high); }

STEP Sums add_products(Sums sums, Ints a, Ints b) {
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return (Sums){vmlal_s16(sums.low, vget_low_s16(x), vget_low_s16(y)),
                  vmlal_high_s16(sums.high, x, y)};
}

STEP int mask_reaching(const float *values, float floor) {
    return vaddvq_s32((int32x4_t)((*(const Floats *)values >= floor) & (Ints){1, 2, 4, 8}));
}

#include "kernels.h"
const Kernels neon_kernels = KERNELS_NAMED("neon");
#endif
