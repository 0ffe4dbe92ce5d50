/* The kernels of screen.h, compiled once by the file of each instruction set. That file defines:
 *
 *   Sums, a running sum for each lane, and `totals`, which turns it into Ints;
 *   `add_products`, which adds to each lane the products of its two pairs of 16-bit codes;
 *   `mask_reaching`, which sets a bit for each lane that reaches a floor.
 */
#include "../rows/kernels.h"

KERNEL ptrdiff_t reaching(const float *values, ptrdiff_t count, float floor, uint32_t *out) {
    ptrdiff_t found = 0, i = 0;
    for (; i + LANES <= count; i += LANES)
        found += list_lanes(mask_reaching(values + i, floor), i, out + found);
    for (; i < count; i++) {
        out[found] = i;
        found += values[i] >= floor;
    }
    return found;
}

#include "ahead.h"
#include "pack.h"
#include "round.h"
#include "tiles.h"
#include "exact.h"
#include "../greedy/rotate.h"

#define KERNELS_NAMED(name)                                                                   \
    {name,    gather,      digest, reaching,      prepare,     pack_block,  tighten,          \
     rescore, rescore_run, whiten, plan_rotation, rotate_rows, rotate_factor}
