/* Rounds directions into a panel and bounds the error. */

/* out[i] = the sum of the lanes of vectors[i], for BLOCK vectors, which it overwrites. */
STEP void sum_lanes(Floats *vectors, float *out) {
    UNROLL for (int left = BLOCK / 2; left >= BLOCK / LANES; left /= 2)
        UNROLL for (int i = 0; i < left; i++) {
            Floats a = vectors[2 * i], b = vectors[2 * i + 1];
            vectors[i] = SHUFFLE(a, b, EVEN_LANES) + SHUFFLE(a, b, ODD_LANES);
        }
    memcpy(out, vectors, BLOCK * sizeof(float));
}

/* An upper bound on the spectral norm of diag(steps) * rows: Gershgorin's, on the Gram matrix. */
KERNEL double spectral_bound(const float *rows, int count, ptrdiff_t padded, ptrdiff_t columns,
                             const double *steps) {
    double largest = 0;
    for (int i = 0; i < count; i++) {
        Floats sums[BLOCK];
        float gram[BLOCK];
        UNROLL for (int k = 0; k < BLOCK; k++) sums[k] = (Floats){0};
        for (ptrdiff_t j = 0; j < columns; j += LANES) {
            const Floats own = *(const Floats *)(rows + i * padded + j);
            UNROLL for (int k = 0; k < BLOCK; k++)
                sums[k] += own * *(const Floats *)(rows + k * padded + j);
        }
        sum_lanes(sums, gram);
        double total = 0;
        _Pragma("omp simd reduction(+ : total)")
        for (int k = 0; k < BLOCK; k++) total += fabsf(gram[k]) * steps[k];
        total *= steps[i];
        largest = total > largest ? total : largest;
    }
    return sqrt(largest * (1.001 + 1e-6 * columns));
}

/* For a group of directions, sums the products of the pairs that `project` crosses. */
STEP void sum_excess(const int16_t *codes, ptrdiff_t pairs, uint32_t *excess) {
    uint32_t sums[16] = {0};
    for (ptrdiff_t j = 0; j + 2 <= pairs; j += 3)
        SIMD for (int i = 0; i < 16; i++) sums[i] += codes[16 * j + i] * codes[16 * j + 16 + i];
    for (int i = 0; i < 8; i++) excess[i] = sums[2 * i] + sums[2 * i + 1];
}

KERNEL void pack_block(const Screen *screen, const double *first, ptrdiff_t stride, ptrdiff_t block,
                       const Panel *panel, const Scratch *scratch) {
    const ptrdiff_t padded = screen->padded, width = screen->rows.width, at = block * BLOCK;
    const ptrdiff_t columns = panel->triangular ? at + BLOCK : (width + BLOCK - 1) / BLOCK * BLOCK;
    const ptrdiff_t real = columns < width ? columns : width;
    const int count = panel->directions - at < BLOCK ? panel->directions - at : BLOCK;
    float *rounded = scratch->floats, *residual = rounded + BLOCK * padded;
    double *scaled = scratch->row, steps[BLOCK] = {0};
    for (int i = 0; i < count; i++) {
        const double *direction = first + (at + i) * stride;
        float *own_rounded = rounded + i * padded, *own_residual = residual + i * padded;
        int16_t *codes = scratch->staged + i * padded;
        Doubles squares = {0}, fourths = {0};
        SIMD for (ptrdiff_t j = 0; j < real; j++) scaled[j] = direction[j] / screen->gain[j];
        for (ptrdiff_t j = 0; j < columns; j += LANES / 2) {
            const Doubles value = *(Doubles *)(scaled + j), square = value * value;
            squares += square;
            fourths += square * square;
        }
        const float step = step_for(lane_sum(squares), lane_sum(fourths), DIRECTION_NORM);
        const double factor = 1 / (steps[i] = step);
        for (ptrdiff_t j = 0; j < columns; j++) own_residual[j] = scaled[j] * factor;
        for (ptrdiff_t j = 0; j < columns; j += BLOCK) round_block(own_residual + j, 1, codes + j);
        for (ptrdiff_t j = 0; j < columns; j++) own_residual[j] -= own_rounded[j] = codes[j];
    }
    memset(rounded + count * padded, 0, (BLOCK - count) * padded * sizeof(float));
    memset(residual + count * padded, 0, (BLOCK - count) * padded * sizeof(float));
    memset(scratch->staged + count * padded, 0, (BLOCK - count) * padded * sizeof(int16_t));
    for (int i = 0; i < BLOCK; i++) panel->weights[at + i] = steps[i];
    for (int group = 0; group < count; group += 8) {
        int16_t *out = panel->codes + (at + group) * padded;
        for (ptrdiff_t j = 0; j < columns; j += 2)
            UNROLL for (int i = 0; i < 8; i++)
                memcpy(out + j * 8 + 2 * i, scratch->staged + (group + i) * padded + j, 4);
        if (WINOGRAD) sum_excess(out, columns / 2, panel->excess + at + group);
    }
    /* How far a row's code lies from the row, with room for the float32 sums that follow. */
    const double row_error =
        0.51 * sqrt(width) + ROW_NORM * (panel->directions / BLOCK + 7) * 0x1p-21;
    panel->errors[block] = spectral_bound(rounded, count, padded, columns, steps) * row_error +
                           spectral_bound(residual, count, padded, columns, steps) * (ROW_NORM + 1);
}
