/* Rounds the pool's rows, and gives them their first bounds.
 *
 * A tile is TILE_ROWS rounded rows, transposed: two vectors for each pair of columns, with one
 * row in each lane. Long contiguous rows are read one by one, and others a tile at a time.
 */

STEP void round_row(const Screen *screen, ptrdiff_t index, int16_t *out, Ahead *ahead,
                    const Scratch *scratch) {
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
    const double *row = scratch->row;
    read_row(rows, index, scratch->row);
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

/* For a tile's rows, the sums of their squares, and of their second and fourth powers after the
 * gains. */
typedef struct {
    double plain[TILE_ROWS], squares[TILE_ROWS], fourths[TILE_ROWS];
} Powers;

/* Sums the rows that read_tile has read. */
STEP void sum_columns(const Screen *screen, Powers *sums, const Scratch *scratch) {
    for (ptrdiff_t j = 0; j < screen->rows.width; j++) {
        const double *values = scratch->columns + j * TILE_ROWS, gain = screen->gain[j];
        SIMD for (int r = 0; r < TILE_ROWS; r++) {
            const double square = (values[r] * gain) * (values[r] * gain);
            sums->plain[r] += values[r] * values[r];
            sums->squares[r] += square;
            sums->fourths[r] += square * square;
        }
    }
}

STEP void sum_rows(const Screen *screen, ptrdiff_t start, int count, Powers *sums,
                   const Scratch *scratch) {
    typedef float Gains __attribute__((vector_size(2 * LANES), aligned(4), may_alias));
    for (int r = 0; r < count; r++) {
        Doubles plain = {0}, squares = {0}, fourths = {0};
        read_row(&screen->rows, start + r, scratch->row);
        for (ptrdiff_t j = 0; j < screen->rows.width; j += LANES / 2) {
            Doubles value = *(Doubles *)(scratch->row + j);
            plain += value * value;
            value *= __builtin_convertvector(*(const Gains *)(screen->gain + j), Doubles);
            value *= value;
            squares += value;
            fourths += value * value;
        }
        sums->plain[r] = lane_sum(plain);
        sums->squares[r] = lane_sum(squares);
        sums->fourths[r] = lane_sum(fourths);
    }
}

/* Rounds a whole tile of rows into the cache. */
STEP void cache_tile(const Screen *screen, ptrdiff_t start, const Scratch *scratch) {
    const ptrdiff_t padded = screen->padded, pairs = (screen->rows.width + 1) / 2;
    Code *tile = screen->tiled ? (Code *)screen->codes + start * pairs : (Code *)scratch->tile;
    int16_t *rounded = screen->tiled ? scratch->staged : screen->codes + start * padded;
    if (screen->by_columns) {
        round_tile(screen, screen->steps + start, (Ints *)tile, scratch);
        for (int r = 0; !screen->tiled && r < TILE_ROWS; r++)
            for (ptrdiff_t j = 0; j < pairs; j++)
                ((Code *)(rounded + r * padded))[j] = tile[j * TILE_ROWS + r];
        return;
    }
    const int16_t *rows[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++) {
        rows[r] = rounded + r * padded;
        round_row(screen, start + r, rounded + r * padded, NULL, scratch);
    }
    if (screen->tiled) transpose(rows, pairs, (Ints *)tile, NULL);
}

KERNEL void prepare(const Screen *screen, ptrdiff_t start, ptrdiff_t stop,
                    const Scratch *scratch) {
    for (; start < stop; start += TILE_ROWS) {
        const int count = stop - start < TILE_ROWS ? stop - start : TILE_ROWS;
        float *bounds = screen->bounds + start, *steps = screen->steps + start;
        Powers sums = {0};
        if (screen->by_columns) {
            read_run(&screen->rows, start, stop, scratch);
            sum_columns(screen, &sums, scratch);
        } else {
            sum_rows(screen, start, count, &sums, scratch);
        }
        SIMD for (int r = 0; r < count; r++) {
            const double score = sums.plain[r] * screen->inverse_ridge;
            bounds[r] = score < 1e38 ? score : INFINITY;
            steps[r] = step_for(sums.squares[r], sums.fourths[r], ROW_NORM);
        }
        if (start < screen->cached) cache_tile(screen, start, scratch);
    }
}
