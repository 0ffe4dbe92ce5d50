/* Scores rows in float64, where rounded bounds cannot part them. A part of screen_kernels.h. */

/* Adds the squares of `count` entries of Tx, from entry `first`, for a tile's four vectors of x. */
TARGET INLINE void OWN(whiten)(const Doubles *x, const double *factor, ptrdiff_t width,
                               ptrdiff_t first, const int count, Doubles *squares) {
    Doubles sums[4][4] = {{{0}}};
    for (ptrdiff_t j = 0; j < first + count; j++)
        UNROLL for (int i = 0; i < count; i++)
            UNROLL for (int v = 0; v < 4; v++)
                sums[i][v] += factor[(first + i) * width + j] * x[4 * j + v];
    UNROLL for (int i = 0; i < count; i++)
        UNROLL for (int v = 0; v < 4; v++) squares[v] += sums[i][v] * sums[i][v];
}

TARGET static void OWN(rescore)(const Screen *screen, ptrdiff_t start, ptrdiff_t stop, float floor,
                                const double *factor, const Scratch *scratch) {
    enum { STEP = LANES == 16 ? 4 : 2 }; /* as many as the registers hold */
    const ptrdiff_t width = screen->rows.width;
    const Doubles *x = (const Doubles *)scratch->columns;
    for (; start < stop; start += SCAN_ROWS) {
        const ptrdiff_t span = stop - start < SCAN_ROWS ? stop - start : SCAN_ROWS;
        uint32_t *list = scratch->lists;
        const ptrdiff_t count = OWN(reaching)(screen->bounds + start, span, floor, list);
        for (ptrdiff_t i = 0; i < count; i++) list[i] += start;
        for (int r = 0; count && r < TILE_ROWS; r++) list[count + r] = list[count - 1];
        for (ptrdiff_t done = 0; done < count; done += TILE_ROWS, list += TILE_ROWS) {
            Doubles squares[4] = {{0}};
            ptrdiff_t first = 0;
            OWN(read_tile)(&screen->rows, list, scratch);
            for (; first + STEP <= width; first += STEP)
                OWN(whiten)(x, factor, width, first, STEP, squares);
            for (; first < width; first++) OWN(whiten)(x, factor, width, first, 1, squares);
            for (int r = 0; r < TILE_ROWS; r++) screen->bounds[list[r]] = ((double *)squares)[r];
        }
    }
}
