/* Rounds directions into a panel and bounds the error. A part of screen_kernels.h. */

/* out[i] = the sum of the lanes of vectors[i], for BLOCK vectors, which it overwrites. */
TARGET INLINE void OWN(sum_lanes)(Floats *vectors, float *out) {
    UNROLL for (int left = BLOCK / 2; left >= BLOCK / LANES; left /= 2)
        UNROLL for (int i = 0; i < left; i++) {
            Floats a = vectors[2 * i], b = vectors[2 * i + 1];
            vectors[i] = SHUFFLE(a, b, EVEN_LANES) + SHUFFLE(a, b, ODD_LANES);
        }
    memcpy(out, vectors, BLOCK * sizeof(float));
}

/* An upper bound on the spectral norm of diag(steps) * rows: Gershgorin's, on the Gram matrix. */
TARGET static double OWN(spectral_bound)(const float *rows, ptrdiff_t padded, ptrdiff_t columns,
                                         const double *steps) {
    double largest = 0;
    for (int i = 0; i < BLOCK; i++) {
        Floats sums[BLOCK];
        float gram[BLOCK];
        UNROLL for (int k = 0; k < BLOCK; k++) sums[k] = (Floats){0};
        for (ptrdiff_t j = 0; j < columns; j += LANES) {
            const Floats own = *(const Floats *)(rows + i * padded + j);
            UNROLL for (int k = 0; k < BLOCK; k++)
                sums[k] += own * *(const Floats *)(rows + k * padded + j);
        }
        OWN(sum_lanes)(sums, gram);
        double total = 0;
        _Pragma("omp simd reduction(+ : total)")
        for (int k = 0; k < BLOCK; k++) total += fabsf(gram[k]) * steps[k];
        total *= steps[i];
        largest = total > largest ? total : largest;
    }
    return sqrt(largest * (1.001 + 1e-6 * columns));
}

TARGET static void OWN(pack)(const Screen *screen, const double *first, ptrdiff_t stride,
                             Panel *panel, const Scratch *scratch) {
    const ptrdiff_t padded = screen->padded, blocks = (panel->directions + BLOCK - 1) / BLOCK;
    /* How far a row's code lies from the row, with room for the float32 sums that follow. */
    const double row_error = 0.51 * sqrt(screen->rows.width) + ROW_NORM * (blocks + 6) * 0x1p-21;
    float *rounded = scratch->floats, *residual = rounded + BLOCK * padded;
    double *scaled = scratch->row, squared_error = 0, largest_step = 1e-30;
    for (ptrdiff_t b = 0; b < blocks; b++) {
        const ptrdiff_t columns =
            panel->triangular ? (b + 1) * BLOCK : (screen->rows.width + BLOCK - 1) / BLOCK * BLOCK;
        const ptrdiff_t real = columns < screen->rows.width ? columns : screen->rows.width;
        double steps[BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            const int used = b * BLOCK + i < panel->directions;
            const double *direction = used ? first + (b * BLOCK + i) * stride : first;
            float *own_rounded = rounded + i * padded, *own_residual = residual + i * padded;
            int16_t *codes = scratch->staged + i * padded;
            double squares = 0, peak = 0;
            _Pragma("omp simd reduction(+ : squares) reduction(max : peak)")
            for (ptrdiff_t j = 0; j < real; j++) {
                const double value = scaled[j] = direction[j] / screen->gain[j];
                squares += value * value;
                peak = value * value > peak ? value * value : peak;
            }
            /* Codes fit in 16 bits and, by Cauchy-Schwarz, their products with a row in 32. */
            const float step = fmax(fmax(sqrt(squares) / DIRECTION_NORM, sqrt(peak) / 32760), 1e-30);
            const double factor = used / (double)step;
            for (ptrdiff_t j = 0; j < columns; j++) own_residual[j] = scaled[j] * factor;
            for (ptrdiff_t j = 0; j < columns; j += BLOCK)
                OWN(round_block)(own_residual + j, 1, codes + j);
            for (ptrdiff_t j = 0; j < columns; j++) own_residual[j] -= own_rounded[j] = codes[j];
            panel->weights[b * BLOCK + i] = steps[i] = used * step;
            largest_step = fmax(largest_step, steps[i]);
        }
        for (int first = 0; first < BLOCK; first += 8) {
            int16_t *out = panel->codes + (b * BLOCK + first) * padded;
            for (ptrdiff_t j = 0; j < columns; j += 2)
                UNROLL for (int i = 0; i < 8; i++)
                    memcpy(out + j * 8 + 2 * i, scratch->staged + (first + i) * padded + j, 4);
        }
        const double error = OWN(spectral_bound)(rounded, padded, columns, steps) * row_error +
                             OWN(spectral_bound)(residual, padded, columns, steps) * (ROW_NORM + 1);
        squared_error += error * error;
        panel->errors[b] = sqrt(squared_error);
    }
    /* In this unit no product exceeds 1, so squares cannot overflow. */
    panel->unit = largest_step * 0x1p31;
    for (ptrdiff_t i = 0; i < blocks * BLOCK; i++) panel->weights[i] /= panel->unit;
    for (ptrdiff_t b = 0; b < blocks; b++) panel->errors[b] /= panel->unit;
}
