/* Fetches the next tile's rows a few cache lines at a time, all through the work on this tile.
 * The processor has room for few misses, so one big burst would leave it waiting. */

typedef struct {
    const char *rows[TILE_ROWS];
    size_t n_lines, n_fetched, burst;
} Ahead;

/* The work between two bursts, each about 30 cycles: column pairs multiplied, or values rounded. */
enum { BURST_PAIRS = WINOGRAD ? 6 : 4, BURST_VALUES = 128 };

/* Taking one line of each row in turn keeps the processor from fetching past the rows' ends. */
STEP void fetch(Ahead *ahead, size_t count) {
    size_t line = ahead->n_fetched;
    ahead->n_fetched = line + count < ahead->n_lines ? line + count : ahead->n_lines;
    for (; line < ahead->n_fetched; line++)
        __builtin_prefetch(ahead->rows[line % TILE_ROWS] + line / TILE_ROWS * 64);
}
