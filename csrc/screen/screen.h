/* Upper bounds on every row's score, kept current in 16-bit integer arithmetic.
 *
 * A row x is stored as step * q, where q is x * gain rounded within ROW_NORM and PEAK.
 * A direction u is stored likewise as u / gain. A panel holds directions in blocks of 16 and
 * knows how far rounding can move the norm of their products with any q, so that the bounds
 * it gives are proven ones. docs/screen.md derives the margin.
 */
#ifndef FASTAL_SCREEN_H
#define FASTAL_SCREEN_H

#include "../rows/rows.h"

enum {
    BLOCK = 16,             /* directions that share a margin */
    TILE = 32,              /* the most rows in a tile, and columns in a vector of codes */
    SPAN_ROWS = 8192,       /* the most rows in one call: their lists and bounds stay in cache */
    PEAK = 16380,           /* the most for a code: the sum of two then fits in 16 bits */
    ROW_NORM = 32760,       /* the most for a rounded row's norm */
    DIRECTION_NORM = 60000, /* the most for a direction: its product with a row then fits in 32 */
};

typedef struct {
    int16_t *codes;       /* [group of 8 directions][column pair][direction][2] */
    double *errors;       /* each block's own margin */
    float *weights;       /* each direction's step, over `unit` */
    float *margins;       /* the margin of blocks 0..b together, over `unit` */
    uint32_t *excess;     /* each direction's own term in Winograd's identity */
    float unit;
    ptrdiff_t directions;
    int triangular;       /* direction i is zero beyond column i */
} Panel;

typedef struct {
    Rows rows;
    ptrdiff_t padded;     /* rows.width, rounded up to a multiple of TILE */
    double inverse_ridge;
    const float *gain;    /* evens out the columns; zero in the padding */
    float *bounds;        /* negative once a row is picked */
    uint32_t *stamps;     /* how many picks each bound has seen */
    int16_t *codes;       /* the first `cached` rows, already rounded */
    float *steps;
    ptrdiff_t cached;
    int tiled;            /* the codes are transposed tiles, each updated whole and stamped once */
    int by_columns;       /* rows are short or strided, so they are read a tile at a time */
} Screen;

typedef struct {
    double *row;          /* padded */
    double *columns;      /* TILE * padded */
    float *floats;        /* 2 * BLOCK * padded */
    int16_t *staged;      /* TILE * padded */
    int16_t *tile;        /* TILE * padded */
    uint32_t *lists;      /* 3 * (SPAN_ROWS + TILE) */
} Scratch;

typedef struct {
    const char *name;
    /* Writes the chosen rows to `out` as float64. */
    void (*gather)(const Rows *, const int64_t *chosen, ptrdiff_t count, double *out);
    /* Hashes each row's values, and sums their squares. Zeros add nothing to a hash. */
    void (*digest)(const Rows *, ptrdiff_t count, const uint64_t *keys, int is_strong, double *row,
                   uint64_t *hashes, double *squares);
    /* Lists the offsets of values that reach `floor`; `out` has BLOCK entries to spare. */
    ptrdiff_t (*reaching)(const float *values, ptrdiff_t count, float floor, uint32_t *out);

    /* Sets the bounds of rows start..stop to their scores before any pick. */
    void (*prepare)(const Screen *, ptrdiff_t start, ptrdiff_t stop, const Scratch *);
    /* Fills a block of a panel, whose directions are at first + i * stride, with plain steps for
     * weights. */
    void (*pack_block)(const Screen *, const double *first, ptrdiff_t stride, ptrdiff_t block,
                       const Panel *, const Scratch *);
    /* Brings the bounds that reach `floor` up to date: from the newest-first `updates` if those
     * cover the picks that a row missed, else from `factor`. */
    void (*tighten)(const Screen *, ptrdiff_t start, ptrdiff_t stop, float floor, uint32_t now,
                    const Panel *updates, const Panel *factor, const Scratch *);
    /* Replaces the chosen rows' bounds with the scores |Tx|^2, for a lower triangular T. */
    void (*rescore)(const Screen *, const int64_t *chosen, ptrdiff_t count, const double *T,
                    const Scratch *);
    /* Does the same for each whole tile of slim rows in which a bound reaches `floor`. */
    void (*rescore_run)(const Screen *, ptrdiff_t start, ptrdiff_t stop, float floor,
                        const double *T, const Scratch *);

    /* Writes Tx for up to TILE rows as out[column][row], and zeros for any rows past `stop`. */
    void (*whiten)(const Rows *, ptrdiff_t start, ptrdiff_t stop, const double *T, double *out,
                   const Scratch *);
    /* Writes the cosines, then the sines, that pick a whitened row of a tile; returns its score. */
    double (*plan_rotation)(const double *row, ptrdiff_t width, double *rotation);
    /* Rotates tiles of whitened rows, unless `rotation` is NULL; writes their scores and returns
     * the highest. */
    float (*rotate_rows)(double *tiles, ptrdiff_t count, ptrdiff_t width, const double *rotation,
                         float *scores);
    /* Applies rotations in turn to TILE columns of T, and writes those columns of their updates. */
    void (*rotate_factor)(double *T, ptrdiff_t width, ptrdiff_t first, const double *rotations,
                          ptrdiff_t count, double *updates, const Scratch *);
} Kernels;

/* The kernels that this processor runs, best first; NULL after the last. */
const Kernels *supported_kernels(int rank);

#endif
