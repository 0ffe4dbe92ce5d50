/* The kernels of screen.h. The includer defines ISA, TARGET, LANES and ADD_PAIR_PRODUCTS. */
#define JOIN_(name, isa) name##_##isa
#define JOIN(name, isa) JOIN_(name, isa)
#define QUOTE_(isa) #isa
#define QUOTE(isa) QUOTE_(isa)
#define OWN(name) JOIN(name, ISA)
#define Ints OWN(Ints)
#define Floats OWN(Floats)
#define UNROLL _Pragma("GCC unroll 16")
#define PARTS (BLOCK / LANES) /* vectors in a block */
#define TILE_ROWS (2 * LANES)
#define Code OWN(Code)
#define Doubles OWN(Doubles)
#define Unsigneds OWN(Unsigneds)

typedef int32_t Code __attribute__((may_alias)); /* two 16-bit codes */
typedef int32_t Ints __attribute__((vector_size(4 * LANES), aligned(2), may_alias));
typedef float Floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef double Doubles __attribute__((vector_size(4 * LANES), aligned(8), may_alias));
typedef uint32_t Unsigneds __attribute__((vector_size(4 * LANES)));

#if LANES == 16
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif
#if defined(__clang__)
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (Ints){lanes})
#endif

/* Rounds BLOCK values to nearest: adding 1.5 * 2^23 leaves the integer in the low bits. */
TARGET INLINE void OWN(round_block)(const float *values, float factor, int16_t *out) {
    typedef int16_t Shorts __attribute__((vector_size(2 * LANES), aligned(2), may_alias));
    UNROLL for (int p = 0; p < PARTS; p++)
        ((Shorts *)out)[p] =
            __builtin_convertvector((Ints)(((const Floats *)values)[p] * factor + 0x1.8p23f), Shorts);
}

TARGET static void OWN(gather)(const Rows *rows, const int64_t *chosen, ptrdiff_t count,
                               double *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        if (i + 8 < count)
            __builtin_prefetch(rows->data + source_row(rows, chosen[i + 8]) * rows->row_stride);
        read_row(rows, chosen[i], out + i * rows->width);
    }
}

TARGET static void OWN(digest)(const Rows *rows, ptrdiff_t count, const uint64_t *keys, double *row,
                               uint64_t *hashes, double *squares) {
    typedef uint64_t __attribute__((may_alias)) Bits;
    for (ptrdiff_t i = 0; i < count; i++) {
        const ptrdiff_t size = rows->columns;
        uint64_t hash = 0;
        double total = 0;
        read_row(rows, i, row);
        _Pragma("omp simd reduction(+ : hash, total)") for (ptrdiff_t j = 0; j < size; j++) {
            const uint64_t bits = row[j] == 0 ? 0 : ((const Bits *)row)[j];
            hash += (bits ^ bits >> 32) * keys[j];
            total += row[j] * row[j];
        }
        hashes[i] = hash;
        squares[i] = total;
    }
}

TARGET static ptrdiff_t OWN(reaching)(const float *values, ptrdiff_t count, float floor,
                                      uint32_t *out) {
    ptrdiff_t found = 0, i = 0;
#if LANES == 16
    Ints offsets = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (; i + 16 <= count; i += 16, offsets += 16) {
        __mmask16 hits = _mm512_cmp_ps_mask(_mm512_loadu_ps(values + i), _mm512_set1_ps(floor),
                                            _CMP_GE_OQ);
        _mm512_storeu_si512(out + found, _mm512_maskz_compress_epi32(hits, (__m512i)offsets));
        found += __builtin_popcount(hits);
    }
#elif defined(__SSE2__)
    static const uint32_t set_bits[16][4] = {
        {0},    {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3},    {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    for (; i + 4 <= count; i += 4) {
        int hits = _mm_movemask_ps(_mm_cmpge_ps(_mm_loadu_ps(values + i), _mm_set1_ps(floor)));
        __m128i offsets = _mm_loadu_si128((const __m128i *)set_bits[hits]);
        _mm_storeu_si128((__m128i *)(out + found), _mm_add_epi32(offsets, _mm_set1_epi32(i)));
        found += 0x4332322132212110 >> 4 * hits & 7;
    }
#endif
    for (; i < count; i++) {
        out[found] = i;
        found += values[i] >= floor;
    }
    return found;
}

#include "screen_pack.h"
#include "screen_round.h"
#include "screen_tiles.h"
#include "screen_exact.h"

static const Kernels OWN(kernels) = {QUOTE(ISA), OWN(gather),  OWN(digest),  OWN(prepare),
                                     OWN(pack),  OWN(tighten), OWN(rescore), OWN(reaching)};

#undef ISA
#undef TARGET
#undef LANES
#undef ADD_PAIR_PRODUCTS
#undef EVEN_LANES
#undef ODD_LANES
