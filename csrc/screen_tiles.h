/* Scores tiles of rows against a panel. A part of screen_kernels.h. */

/* The rows of the next tile, which are fetched bit by bit during the arithmetic. */
typedef struct {
    const char *rows[TILE_ROWS];
    size_t n_rows, row_bytes, row, offset;
} OWN(Ahead);

/* Adds each row's squared products with `count` directions, unless it has seen them. */
TARGET INLINE void OWN(project)(const Screen *screen, const Ints *tile, const Panel *panel,
                                size_t first, const int count, const Ints *missed,
                                OWN(Ahead) *ahead, Floats *squares) {
    const Code *codes = (const Code *)(panel->codes + first / 8 * 8 * screen->padded) + first % 8;
    size_t pairs = (screen->rows.width + 1) / 2;
    size_t row = ahead ? ahead->row : 0, offset = ahead ? ahead->offset : 0;
    if (panel->triangular && 2 * pairs > first + count) pairs = (first + count) / 2;
    Ints sums[8][2];
    UNROLL for (int k = 0; k < count; k++) sums[k][0] = sums[k][1] = (Ints){0};
    const Ints *end = tile + 2 * pairs;
    do {
        const Ints low = tile[0], high = tile[1];
        if (ahead && row < ahead->n_rows) {
            __builtin_prefetch(ahead->rows[row] + offset, 0, 2);
            offset += 64;
            row += offset >= ahead->row_bytes;
            offset = offset >= ahead->row_bytes ? 0 : offset;
        }
        UNROLL for (int k = 0; k < count; k++) {
            const Ints spread = (Ints){0} + codes[k];
            ADD_PAIR_PRODUCTS(sums[k][0], low, spread);
            ADD_PAIR_PRODUCTS(sums[k][1], high, spread);
        }
        codes += 8;
    } while ((tile += 2) < end);
    if (ahead) ahead->row = row, ahead->offset = offset;
    UNROLL for (int k = 0; k < count; k++)
        UNROLL for (int half = 0; half < 2; half++) {
            Floats value = __builtin_convertvector(sums[k][half], Floats) * panel->weights[first + k];
            value = (Floats)((Ints)value & (missed[half] > (int32_t)(first + k)));
            squares[half] += value * value;
        }
}

/* Lowers a tile's bounds. Row r missed the first missed[r] directions, and none missed more
 * than `most`; a triangular panel is used whole. */
TARGET INLINE void OWN(lower)(const Screen *screen, const Ints *tile, const Panel *panel,
                              const Ints *missed, size_t most, OWN(Ahead) *ahead,
                              const float *steps, float *bounds) {
    Floats squares[2] = {{0}, {0}};
    size_t first = 0;
    for (; LANES == 16 && first + 4 < most; first += 8)
        OWN(project)(screen, tile, panel, first, 8, missed, ahead, squares);
    for (; first < most; first += 4)
        OWN(project)(screen, tile, panel, first, 4, missed, ahead, squares);
    const float margin = panel->errors[(most - 1) / BLOCK], unit = panel->unit;
    const float error = panel->triangular ? margin : -margin, sign = panel->triangular ? 1 : -1;
    /* A float32 bound stands for any score that rounds to it, hence the 2^-22. */
    const float kept = panel->triangular ? 0 : 1 + 0x1p-22f, *sums = (const float *)squares;
    _Pragma("omp simd") for (int r = 0; r < TILE_ROWS; r++) {
        float norm = sqrtf(sums[r]) + error;
        norm = (norm > 0 ? norm : 0) * (steps[r] * unit);
        float bound = kept * bounds[r] + sign * norm * norm;
        bound = bound <= 0 ? 0 : bound;
        bounds[r] = bound < bounds[r] ? bound : bounds[r];
    }
}

/* Gathers the listed rows into tiles and lowers their bounds. The list has room for padding. */
TARGET static void OWN(lower_listed)(const Screen *screen, uint32_t *list, ptrdiff_t count,
                                     uint32_t now, const Panel *panel, const Scratch *scratch) {
    const Rows *rows = &screen->rows;
    const ptrdiff_t padded = screen->padded, cached = screen->tiled ? 0 : screen->cached;
    for (int r = 0; count && r < TILE_ROWS; r++) list[count + r] = list[count - 1];
    for (ptrdiff_t done = 0; done < count; done += TILE_ROWS, list += TILE_ROWS) {
        float bounds[TILE_ROWS], steps[TILE_ROWS];
        uint32_t missed[TILE_ROWS], most = 0;
        const int16_t *rounded[TILE_ROWS];
        int by_columns = screen->by_columns;
        for (int r = 0; r < TILE_ROWS; r++) {
            const ptrdiff_t row = list[r];
            bounds[r] = screen->bounds[row];
            steps[r] = screen->steps[row];
            missed[r] = panel->triangular ? panel->directions : now - screen->stamps[row];
            most = missed[r] > most ? missed[r] : most;
            rounded[r] = row < cached ? screen->codes + row * padded : scratch->staged + r * padded;
            by_columns &= row >= cached;
        }
        if (by_columns) {
            OWN(read_tile)(rows, list, scratch);
            OWN(round_tile)(screen, steps, (Ints *)scratch->tile, scratch);
        } else {
            for (int r = 0; r < TILE_ROWS; r++)
                if (list[r] >= cached)
                    OWN(round_row)(screen, list[r], NULL, (int16_t *)rounded[r], scratch);
            OWN(transpose)(rounded, (rows->width + 1) / 2, (Ints *)scratch->tile);
        }
        OWN(Ahead) ahead;
        ahead.n_rows = ahead.row = ahead.offset = 0;
        if (done + TILE_ROWS < count) {
            const uint32_t *coming = list + TILE_ROWS;
            for (int r = 0; r < TILE_ROWS; r++)
                ahead.rows[r] = coming[r] < cached
                    ? (const char *)(screen->codes + coming[r] * padded)
                    : rows->data + source_row(rows, coming[r]) * rows->row_stride;
            ahead.row_bytes = coming[0] < cached ? 2 * padded : rows->columns * rows->item_size + 32;
            if (coming[0] < cached || rows->column_stride == rows->item_size) ahead.n_rows = TILE_ROWS;
        }
        OWN(lower)(screen, (Ints *)scratch->tile, panel, (Ints *)missed, most, &ahead, steps, bounds);
        for (; ahead.row < ahead.n_rows; ahead.row++, ahead.offset = 0)
            for (; ahead.offset < ahead.row_bytes && ahead.offset < 512; ahead.offset += 64)
                __builtin_prefetch(ahead.rows[ahead.row] + ahead.offset, 0, 2);
        for (int r = 0; r < TILE_ROWS; r++) {
            screen->bounds[list[r]] = bounds[r];
            screen->stamps[list[r]] = now;
        }
    }
}

/* Lowers the bounds of the cached tiles that hold a row which reaches the floor. */
TARGET static void OWN(lower_tiled)(const Screen *screen, size_t start, size_t stop, float floor,
                                    uint32_t now, const Panel *updates, const Panel *factor) {
    const size_t pairs = (screen->rows.width + 1) / 2;
    for (; start < stop; start += TILE_ROWS) {
        float *bounds = screen->bounds + start;
        uint32_t *stamp = screen->stamps + start / TILE_ROWS;
        const Panel *panel = now - *stamp > updates->directions ? factor : updates;
        const int32_t most = panel->triangular ? panel->directions : now - *stamp;
        int reaches = 0;
        _Pragma("omp simd reduction(| : reaches)")
        for (int r = 0; r < TILE_ROWS; r++) reaches |= bounds[r] >= floor;
        if (!reaches || !most) continue;
        const Ints missed[2] = {(Ints){0} + most, (Ints){0} + most};
        const Ints *tile = (const Ints *)screen->codes + start / TILE_ROWS * 2 * pairs;
        for (size_t j = 0; j < 2 * pairs * LANES; j += 16)
            __builtin_prefetch((const Code *)(tile + 8 * pairs) + j);
        OWN(lower)(screen, tile, panel, missed, most, NULL, screen->steps + start, bounds);
        *stamp = now;
    }
}

TARGET static void OWN(tighten)(const Screen *screen, ptrdiff_t start, ptrdiff_t stop, float floor,
                                uint32_t now, const Panel *updates, const Panel *factor,
                                const Scratch *scratch) {
    if (screen->tiled && start < screen->cached) {
        const ptrdiff_t last = stop < screen->cached ? stop : screen->cached;
        OWN(lower_tiled)(screen, start, last, floor, now, updates, factor);
        start = last;
    }
    enum { BINS = 128 };
    uint32_t *far = scratch->lists, *near = far + SCAN_ROWS + TILE, *sorted = near + SCAN_ROWS + TILE;
    const uint32_t *stamps = screen->stamps, covered = updates->directions;
    int coarseness = 2;
    while (covered >> coarseness >= BINS) coarseness++;
    for (; start < stop; start += SCAN_ROWS) {
        const ptrdiff_t span = stop - start < SCAN_ROWS ? stop - start : SCAN_ROWS;
        const ptrdiff_t count = OWN(reaching)(screen->bounds + start, span, floor, far);
        ptrdiff_t n_far = 0, n_near = 0;
        for (ptrdiff_t i = 0; i < count; i++) {
            const uint32_t row = start + far[i], missed = now - stamps[row];
            __builtin_prefetch(screen->steps + row, 0, 2);
            far[n_far] = near[n_near] = row;
            n_far += missed > covered;
            n_near += missed - 1 < covered;
        }
        /* A tile costs as much as its most outdated row, so like goes with like. */
        uint32_t firsts[BINS + 1] = {0};
        for (ptrdiff_t i = 0; i < n_near; i++)
            firsts[((now - stamps[near[i]] - 1) >> coarseness) + 1]++;
        for (int bin = 1; bin < BINS; bin++) firsts[bin] += firsts[bin - 1];
        for (ptrdiff_t i = 0; i < n_near; i++)
            sorted[firsts[(now - stamps[near[i]] - 1) >> coarseness]++] = near[i];
        OWN(lower_listed)(screen, sorted, n_near, now, updates, scratch);
        OWN(lower_listed)(screen, far, n_far, now, factor, scratch);
    }
}
