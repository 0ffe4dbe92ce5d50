/* Rounds the pool's rows, and gives them their first bounds.
 *
 * A tile is TILE_ROWS rounded rows, transposed: two vectors for each pair of columns, with one
 * row in each lane. Long contiguous rows are read one by one, and others a tile at a time.
 */

/* Rounds a row of the pool. `row` is the row if it has been read already, else NULL. */
STEP void round_row(const Screen *screen, ptrdiff_t index, const double *row,
                    int16_t *out, Ahead *ahead, const Scratch *scratch) {
    const Rows *rows = &screen->rows;
    const float *gain = screen->gain, factor = 1 / screen->steps[index];
    const ptrdiff_t width = rows->width;
    float block[BLOCK];
    if (rows->type == 'f' && rows->column_stride == 4 && !rows->shift) {
        const char *at = rows->data + source_row(rows, index) * rows->row_stride;
        for (ptrdiff_t j = 0; j < width; j += BLOCK) {
            if (ahead && j % BURST_VALUES == 0) fetch(ahead, ahead->burst);
            if (j + BLOCK <= width) {
                memcpy(block, at + 4 * j, sizeof block);
            } else {
#if LANES == 16
                _mm512_storeu_ps(block, _mm512_maskz_loadu_ps((1 << (width - j)) - 1, at + 4 * j));
#else
                memset(block, 0, sizeof block);
                memcpy(block, at + 4 * j, 4 * (width - j));
#endif
            }
            UNROLL for (int p = 0; p < PARTS; p++)
                ((Floats *)block)[p] *= ((const Floats *)(gain + j))[p];
            round_block(block, factor, out + j);
        }
        return;
    }
    if (!row) {
        read_row(rows, index, scratch->row);
        row = scratch->row;
    }
    for (ptrdiff_t j = 0; j < width; j += BLOCK) {
        SIMD for (int k = 0; k < BLOCK; k++) block[k] = row[j + k] * gain[j + k];
        round_block(block, factor, out + j);
    }
}

/* Writes the first `pairs` column pairs of the rounded rows as a tile. */
STEP void transpose(const int16_t *const *rows, ptrdiff_t pairs, Ints *tile, Ahead *ahead) {
    for (int half = 0; half < 2; half++)
        for (ptrdiff_t j = 0; j < pairs; j += LANES) {
            Ints in[LANES], out[LANES];
            if (ahead) fetch(ahead, ahead->burst);
            UNROLL for (int r = 0; r < LANES; r++)
                in[r] = *(const Ints *)(rows[half * LANES + r] + 2 * j);
            UNROLL for (int pass = 1; pass < LANES; pass *= 2) {
                UNROLL for (int r = 0; r < LANES / 2; r++) {
                    out[r] = SHUFFLE(in[2 * r], in[2 * r + 1], EVEN_LANES);
                    out[r + LANES / 2] = SHUFFLE(in[2 * r], in[2 * r + 1], ODD_LANES);
                }
                UNROLL for (int r = 0; r < LANES; r++) in[r] = out[r];
            }
            UNROLL for (int r = 0; r < LANES; r++)
                if (j + r < pairs) tile[2 * (j + r) + half] = in[r];
        }
}

/* Rounds the rows that read_tile has read. */
STEP void round_tile(const Screen *screen, const float *steps, Ints *tile,
                     const Scratch *scratch) {
    const ptrdiff_t width = screen->rows.width;
    for (int half = 0; half < 2; half++) {
        const Floats factor = 1 / ((const Floats *)steps)[half];
        for (ptrdiff_t j = 0; j < width; j++) {
            const double *values = scratch->columns + j * TILE_ROWS + half * LANES;
            float gained[LANES];
            SIMD for (int r = 0; r < LANES; r++) gained[r] = values[r] * screen->gain[j];
            const Ints codes = (Ints)(*(Floats *)gained * factor + 0x1.8p23f) & 0xffff;
            Ints *pair = tile + j / 2 * 2 + half;
            if (j % 2) *pair |= (Ints)((Unsigneds)codes << 16);
            else *pair = codes;
        }
    }
}

/* Gives a row its bound and its step, from sums of its powers: plain, and after the gains. */
STEP void start_row(const Screen *screen, double plain, double squares, double fourths,
                    float *bound, float *step) {
    plain *= screen->inverse_ridge;
    *bound = plain < 1e38 ? plain : INFINITY;
    *step = step_for(squares, fourths, ROW_NORM);
}

STEP void prepare_tile(const Screen *screen, ptrdiff_t start, const Scratch *scratch) {
    const ptrdiff_t pairs = (screen->rows.width + 1) / 2;
    double plain[TILE_ROWS] = {0}, gained[TILE_ROWS] = {0}, fourths[TILE_ROWS] = {0};
    float *bounds = screen->bounds + start, *steps = screen->steps + start;
    read_run(&screen->rows, start, start + TILE_ROWS, scratch);
    for (ptrdiff_t j = 0; j < screen->rows.width; j++) {
        const double *values = scratch->columns + j * TILE_ROWS, gain = screen->gain[j];
        SIMD for (int r = 0; r < TILE_ROWS; r++) {
            const double square = (values[r] * gain) * (values[r] * gain);
            plain[r] += values[r] * values[r];
            gained[r] += square;
            fourths[r] += square * square;
        }
    }
    SIMD for (int r = 0; r < TILE_ROWS; r++)
        start_row(screen, plain[r], gained[r], fourths[r], bounds + r, steps + r);
    if (start >= screen->cached) return;
    Code *tile = screen->tiled ? (Code *)screen->codes + start * pairs : (Code *)scratch->tile;
    round_tile(screen, steps, (Ints *)tile, scratch);
    for (int r = 0; !screen->tiled && r < TILE_ROWS; r++) {
        Code *row = (Code *)(screen->codes + (start + r) * screen->padded);
        for (ptrdiff_t j = 0; j < pairs; j++) row[j] = tile[j * TILE_ROWS + r];
    }
}

KERNEL void prepare(const Screen *screen, ptrdiff_t start, ptrdiff_t stop,
                    const Scratch *scratch) {
    const ptrdiff_t padded = screen->padded, pairs = (screen->rows.width + 1) / 2;
    const ptrdiff_t columns = (screen->rows.width + 7) / 8 * 8;
    const int16_t *staged[TILE_ROWS];
    double *row = scratch->row;
    for (; screen->by_columns && start + TILE_ROWS <= stop; start += TILE_ROWS)
        prepare_tile(screen, start, scratch);
    for (int r = 0; r < TILE_ROWS; r++) staged[r] = scratch->staged + r * padded;
    for (ptrdiff_t i = start; i < stop; i++) {
        typedef float Gains __attribute__((vector_size(2 * LANES), aligned(4), may_alias));
        Doubles plain = {0}, gained = {0}, fourths = {0};
        read_row(&screen->rows, i, row);
        for (ptrdiff_t j = 0; j < columns; j += LANES / 2) {
            Doubles value = *(Doubles *)(row + j);
            plain += value * value;
            value *= __builtin_convertvector(*(const Gains *)(screen->gain + j), Doubles);
            value *= value;
            gained += value;
            fourths += value * value;
        }
        start_row(screen, lane_sum(plain), lane_sum(gained), lane_sum(fourths), screen->bounds + i,
                  screen->steps + i);
        if (i >= screen->cached) continue;
        int16_t *out =
            screen->tiled ? (int16_t *)staged[i % TILE_ROWS] : screen->codes + i * padded;
        round_row(screen, i, row, out, NULL, scratch);
        if (screen->tiled && (i + 1) % TILE_ROWS == 0)
            transpose(staged, pairs, (Ints *)screen->codes + i / TILE_ROWS * 2 * pairs, NULL);
    }
}
