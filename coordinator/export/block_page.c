#include "coordinator/export/block_page.h"

#include "common/parallel.h"
#include "coordinator/export/block_encoders.h"
#include "coordinator/export/ktx2.h"

enum { BLOCKS_AT_ONCE = 4096 };

/* As shares of white. */
static const float least_shown = 0x1p-12f, least_judged = 0.1f;

struct level_encoding {
    const struct mip_level *level;
    enum encoding encoding;
    float white;
    size_t columns; /* of blocks */
    uint8_t *blocks;
    struct block_error *errors; /* for each BLOCKS_AT_ONCE */
};

static size_t pixel_at(const struct exr_image *image, int x, int y)
{
    return (size_t)clamped(y, 0, image->height - 1) * image->width + (size_t)clamped(x, 0, image->width - 1);
}

static size_t pixel_of_block(const struct level_encoding *work, size_t block, int i)
{
    return pixel_at(&work->level->image, (int)(block % work->columns) * BLOCK_SIDE + i % BLOCK_SIDE,
                    (int)(block / work->columns) * BLOCK_SIDE + i / BLOCK_SIDE);
}

/* Both formats interpolate logarithms, in which black is far from any light. So a value that is too small to see is
 * raised, unless nothing in its block is brighter. */
static void gather_block(const struct level_encoding *work, size_t block, vec3 pixels[BLOCK_PIXELS])
{
    float brightest = 0;
    for (int i = 0; i < BLOCK_PIXELS; i++) {
        pixels[i] = min3(((const vec3 *)work->level->image.values)[pixel_of_block(work, block, i)], splat(65000));
        brightest = greater(brightest, largest(pixels[i]));
    }
    float least = lesser(least_shown * work->white, brightest / 16);
    for (int i = 0; i < BLOCK_PIXELS; i++)
        pixels[i] = max3(pixels[i], splat(greater(least, largest(pixels[i]) / 256)));
}

/* A relative error shows less in the dark, and in a gutter, which has only a share in the lookups that read it. */
static void weigh_block(const struct level_encoding *work, size_t block, const vec3 *pixels, float *weights)
{
    for (int i = 0; i < BLOCK_PIXELS; i++)
        weights[i] = square(clamped(largest(pixels[i]) / (least_judged * work->white), 0.05f, 1))
                     * (work->level->charts[pixel_of_block(work, block, i)] == NONE ? 0.3f : 1);
}

static void add_error(const struct level_encoding *work, size_t block, const vec3 *decoded, struct block_error *error)
{
    for (int i = 0; i < BLOCK_PIXELS; i++) {
        size_t pixel = pixel_of_block(work, block, i);
        if (work->level->charts[pixel] == NONE)
            continue;
        vec3 wanted = ((const vec3 *)work->level->image.values)[pixel];
        error->squares += square(length3(minus(decoded[i], wanted))
                                 / greater(length3(wanted), length3(splat(least_judged * work->white))));
        error->count++;
    }
}

static void encode_blocks(void *context, size_t first, size_t end)
{
    const struct level_encoding *work = context;
    vec3(*pixels)[BLOCK_PIXELS] = allocate(end - first, sizeof *pixels);
    float(*weights)[BLOCK_PIXELS] = allocate(end - first, sizeof *weights);
    for (size_t i = first; i < end; i++) {
        gather_block(work, i, pixels[i - first]);
        weigh_block(work, i, pixels[i - first], weights[i - first]);
    }
    if (work->encoding == ENCODING_BC6H)
        bc6h_encode((float *)pixels, (float *)weights, end - first, work->blocks + first * BLOCK_BYTES);
    else
        astc_encode((float *)pixels, end - first, work->blocks + first * BLOCK_BYTES);
    for (size_t i = first; i < end; i++)
        add_error(work, i, pixels[i - first], &work->errors[first / BLOCKS_AT_ONCE]);
    free(weights);
    free(pixels);
}

static struct bytes encode_level(struct level_encoding work, struct block_error *error)
{
    work.columns = (work.level->image.width + BLOCK_SIDE - 1) / BLOCK_SIDE;
    size_t count = work.columns * ((work.level->image.height + BLOCK_SIDE - 1) / BLOCK_SIDE);
    work.blocks = allocate(count, BLOCK_BYTES);
    work.errors = allocate(count / BLOCKS_AT_ONCE + 1, sizeof *work.errors);
    parallel_for(count, BLOCKS_AT_ONCE, encode_blocks, &work);
    for (size_t i = 0; i <= count / BLOCKS_AT_ONCE; i++)
        error->squares += work.errors[i].squares, error->count += work.errors[i].count;
    free(work.errors);
    return (struct bytes){work.blocks, count * BLOCK_BYTES};
}

struct bytes block_page_encode(const struct mipmaps *mipmaps, enum encoding encoding, float white,
                               struct block_error *error)
{
    struct bytes levels[MOST_MIP_LEVELS];
    struct block_error of_others = *error = (struct block_error){0};
    for (uint32_t i = 0; i < mipmaps->count; i++)
        levels[i] = encode_level((struct level_encoding){&mipmaps->levels[i], encoding, .white = white},
                                 i ? &of_others : error);
    const struct exr_image *top = &mipmaps->levels->image;
    struct bytes file = ktx2_write(encoding, top->width, top->height, levels, mipmaps->count);
    for (uint32_t i = 0; i < mipmaps->count; i++)
        free(levels[i].data);
    return file;
}
