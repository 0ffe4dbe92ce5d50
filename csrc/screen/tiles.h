/* Scores tiles of rows against a panel. */

/* Adds the products of one pair of columns. */
STEP void multiply(const Ints *x, const Code *u, const int count, Sums sums[][2]) {
    UNROLL for (int k = 0; k < count; k++)
        UNROLL for (int half = 0; half < 2; half++)
            sums[k][half] = add_products(sums[k][half], x[half], (Ints){0} + u[k]);
}

STEP Ints add_codes(Ints codes, Code pair) {
    typedef int16_t Shorts __attribute__((vector_size(4 * LANES)));
    return (Ints)((Shorts)codes + (Shorts)((Ints){0} + pair));
}

/* Does two pairs with the multiplications of one, by Winograd's identity
 * xu + yv = (x + v)(y + u) - xy - uv. It adds xy to `excess`, and the panel knows uv. */
STEP void multiply_crossed(const Ints *x, const Code *u, const int count, Sums sums[][2],
                           Sums *excess) {
    UNROLL for (int half = 0; half < 2; half++)
        excess[half] = add_products(excess[half], x[half], x[2 + half]);
    UNROLL for (int k = 0; k < count; k++)
        UNROLL for (int half = 0; half < 2; half++)
            sums[k][half] = add_products(sums[k][half], add_codes(x[half], u[8 + k]),
                                         add_codes(x[2 + half], u[k]));
}

/* Adds each row's squared products with `count` directions, unless it has seen them. */
STEP void project(const Screen *screen, const Ints *tile, const Panel *panel, size_t first,
                  const int count, const Ints *missed, Ahead *ahead, Floats *squares) {
    const Code *codes = (const Code *)(panel->codes + first / 8 * 8 * screen->padded) + first % 8;
    size_t pairs = (screen->rows.width + 1) / 2;
    if (panel->triangular && 2 * pairs > first + count) pairs = (first + count) / 2;
    Sums sums[8][2], excess[2] = {0};
    UNROLL for (int k = 0; k < count; k++) sums[k][0] = sums[k][1] = (Sums){0};
    size_t j = 0;
    /* Crossing two pairs in three keeps the adders and the multipliers equally busy. */
    for (; WINOGRAD && j + 3 <= pairs; j += 3) {
        if (ahead && j % 2 == 0) fetch(ahead, ahead->burst);
        multiply_crossed(tile + 2 * j, codes + 8 * j, count, sums, excess);
        multiply(tile + 2 * j + 4, codes + 8 * j + 16, count, sums);
    }
    if (WINOGRAD && j + 2 == pairs) {
        multiply_crossed(tile + 2 * j, codes + 8 * j, count, sums, excess);
        j += 2;
    }
    for (; j < pairs; j++) {
        if (!WINOGRAD && ahead && j % BURST_PAIRS == 0) fetch(ahead, ahead->burst);
        multiply(tile + 2 * j, codes + 8 * j, count, sums);
    }
    UNROLL for (int k = 0; k < count; k++)
        UNROLL for (int half = 0; half < 2; half++) {
            Unsigneds product = (Unsigneds)totals(sums[k][half]); /* sums may wrap on the way */
            if (WINOGRAD) product -= (Unsigneds)totals(excess[half]) + panel->excess[first + k];
            Floats value = __builtin_convertvector((Ints)product, Floats);
            value *= panel->weights[first + k];
            value = (Floats)((Ints)value & (missed[half] > (int32_t)(first + k)));
            squares[half] += value * value;
        }
}

enum { GROUP = LANES == 16 ? 8 : 4 }; /* the directions whose sums the registers hold */

/* Lowers a tile's bounds. Row r missed the first missed[r] directions, and none missed more
 * than `most`; a triangular panel is used whole. A row's result never depends on the others. */
STEP void lower(const Screen *screen, const Ints *tile, const Panel *panel, const Ints *missed,
                size_t most, Ahead *ahead, const Floats *margins, const float *steps,
                float *bounds) {
    Floats squares[2] = {{0}, {0}};
    size_t first = 0;
    for (; first + 4 < most; first += GROUP)
        project(screen, tile, panel, first, GROUP, missed, ahead, squares);
    if (first < most) project(screen, tile, panel, first, 4, missed, ahead, squares);
    const float unit = panel->unit, sign = panel->triangular ? 1 : -1;
    /* A float32 bound stands for any score that rounds to it, hence the 2^-22. */
    const float kept = panel->triangular ? 0 : 1 + 0x1p-22f;
    UNROLL for (int half = 0; half < 2; half++) {
        const Floats old = ((Floats *)bounds)[half];
        Floats norm = square_roots(squares[half]) + sign * margins[half];
        norm = (Floats)((Ints)norm & (norm > 0)) * (((const Floats *)steps)[half] * unit);
        const Floats bound = kept * old + sign * norm * norm;
        const Ints is_lower = (bound < old) & (old > 0);
        ((Ints *)bounds)[half] = ((Ints)bound & is_lower & (bound > 0)) | ((Ints)old & ~is_lower);
    }
}

/* Plans to fetch the listed rows evenly over the time that `most` directions take. */
STEP void look_ahead(const Screen *screen, const uint32_t *list, ptrdiff_t cached,
                     const Panel *panel, size_t most, size_t n_rounded, Ahead *ahead) {
    const Rows *rows = &screen->rows;
    size_t bytes = 2 * screen->padded;
    for (int r = 0; r < TILE_ROWS; r++) {
        if (list[r] < cached) {
            ahead->rows[r] = (const char *)(screen->codes + list[r] * screen->padded);
        } else {
            ahead->rows[r] = rows->data + source_row(rows, list[r]) * rows->row_stride;
            bytes = rows->column_stride == rows->item_size
                ? rows->columns * rows->item_size + (size_t)ahead->rows[r] % 64 : 0;
        }
    }
    const size_t pairs = (rows->width + 1) / (panel->triangular ? 4 : 2);
    ahead->n_lines = (bytes + 63) / 64 * TILE_ROWS;
    const size_t n_bursts = (most + GROUP - 1) / GROUP * (pairs / BURST_PAIRS) +
                            screen->padded / LANES + n_rounded * rows->width / BURST_VALUES;
    ahead->burst = ahead->n_lines / n_bursts + 1;
}

/* Gathers the listed rows into tiles and lowers their bounds. The list has room for padding. */
KERNEL void lower_listed(const Screen *screen, uint32_t *list, ptrdiff_t count, uint32_t now,
                         const Panel *panel, const Scratch *scratch) {
    const Rows *rows = &screen->rows;
    const ptrdiff_t padded = screen->padded, cached = screen->tiled ? 0 : screen->cached;
    for (int r = 0; count && r < TILE_ROWS; r++) list[count + r] = list[count - 1];
    for (ptrdiff_t done = 0; done < count; done += TILE_ROWS, list += TILE_ROWS) {
        float bounds[TILE_ROWS], steps[TILE_ROWS], margins[TILE_ROWS];
        uint32_t missed[TILE_ROWS], most = 0;
        const int16_t *rounded[TILE_ROWS];
        size_t n_rounded = 0;
        for (int r = 0; r < TILE_ROWS; r++) {
            const ptrdiff_t row = list[r];
            bounds[r] = screen->bounds[row];
            steps[r] = screen->steps[row];
            missed[r] = panel->triangular ? panel->directions : now - screen->stamps[row];
            margins[r] = panel->margins[(missed[r] - 1) / BLOCK];
            most = missed[r] > most ? missed[r] : most;
            rounded[r] = row < cached ? screen->codes + row * padded : scratch->staged + r * padded;
            n_rounded += row >= cached;
        }
        Ahead ahead;
        ahead.n_lines = ahead.n_fetched = ahead.burst = 0;
        if (done + TILE_ROWS < count)
            look_ahead(screen, list + TILE_ROWS, cached, panel, most, n_rounded, &ahead);
        if (screen->by_columns && n_rounded == TILE_ROWS) {
            read_tile(rows, list, scratch);
            round_tile(screen, steps, (Ints *)scratch->tile, scratch);
        } else {
            for (int r = 0; r < TILE_ROWS; r++)
                if (list[r] >= cached)
                    round_row(screen, list[r], (int16_t *)rounded[r], &ahead, scratch);
            transpose(rounded, (rows->width + 1) / 2, (Ints *)scratch->tile, &ahead);
        }
        lower(screen, (Ints *)scratch->tile, panel, (Ints *)missed, most, &ahead, (Floats *)margins,
              steps, bounds);
        fetch(&ahead, ahead.n_lines);
        for (int r = 0; r < TILE_ROWS; r++) {
            screen->bounds[list[r]] = bounds[r];
            screen->stamps[list[r]] = now;
        }
    }
}

STEP int any_reaches(const float *bounds, float floor) {
    return (mask_reaching(bounds, floor) | mask_reaching(bounds + LANES, floor)) != 0;
}

/* Lowers the bounds of the cached tiles that hold a row which reaches the floor. */
KERNEL void lower_tiled(const Screen *screen, size_t start, size_t stop, float floor, uint32_t now,
                        const Panel *updates, const Panel *factor) {
    enum { TILES_AHEAD = 4 };
    const size_t pairs = (screen->rows.width + 1) / 2;
    for (; start < stop; start += TILE_ROWS) {
        float *bounds = screen->bounds + start;
        uint32_t *stamp = screen->stamps + start / TILE_ROWS;
        const Panel *panel = now - *stamp > updates->directions ? factor : updates;
        const int32_t most = panel->triangular ? panel->directions : now - *stamp;
        if (!most || !any_reaches(bounds, floor)) continue;
        const Ints missed[2] = {(Ints){0} + most, (Ints){0} + most};
        const Ints *tile = (const Ints *)screen->codes + start / TILE_ROWS * 2 * pairs;
        for (size_t j = 0; j < 2 * pairs * LANES; j += 16)
            __builtin_prefetch((const Code *)(tile + TILES_AHEAD * 2 * pairs) + j);
        const Floats margin = (Floats){0} + panel->margins[(uint32_t)(most - 1) / BLOCK];
        const Floats margins[2] = {margin, margin};
        lower(screen, tile, panel, missed, most, NULL, margins, screen->steps + start, bounds);
        *stamp = now;
    }
}

KERNEL void tighten(const Screen *screen, ptrdiff_t start, ptrdiff_t stop, float floor,
                    uint32_t now, const Panel *updates, const Panel *factor,
                    const Scratch *scratch) {
    if (screen->tiled && start < screen->cached) {
        const ptrdiff_t last = stop < screen->cached ? stop : screen->cached;
        lower_tiled(screen, start, last, floor, now, updates, factor);
        start = last;
    }
    /* A tile costs as much as its most outdated row, so a counting sort puts like with like. Rows
     * that are up to date come first. Those that missed too many come last, for the factor. */
    enum { BINS = 128 };
    uint32_t *due = scratch->lists, *bins = due + SPAN_ROWS + TILE;
    uint32_t *sorted = bins + SPAN_ROWS + TILE, ends[BINS + 2] = {0};
    const uint32_t covered = updates->directions;
    const ptrdiff_t count = reaching(screen->bounds + start, stop - start, floor, due);
    int coarseness = 2;
    while (covered >> coarseness >= BINS - 1) coarseness++;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t missed = now - screen->stamps[start + due[i]];
        __builtin_prefetch(screen->steps + start + due[i], 0, 2);
        bins[i] = missed > covered ? BINS : (missed + (1 << coarseness) - 1) >> coarseness;
        ends[bins[i] + 1]++;
    }
    for (int bin = 1; bin <= BINS; bin++) ends[bin] += ends[bin - 1];
    for (ptrdiff_t i = 0; i < count; i++) sorted[ends[bins[i]]++] = start + due[i];
    /* A list's padding overwrites what follows it. */
    lower_listed(screen, sorted + ends[BINS - 1], count - ends[BINS - 1], now, factor, scratch);
    lower_listed(screen, sorted + ends[0], ends[BINS - 1] - ends[0], now, updates, scratch);
}
