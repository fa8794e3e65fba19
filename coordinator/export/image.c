#include "coordinator/export/image.h"

#include <assert.h>
#include <stb_image_write.h>

#include "coordinator/export/ktx2.h"
#include "coordinator/import/gltf/rgba_image.h"

static size_t pixel_count(const struct exr_image *image)
{
    return (size_t)image->width * image->height;
}

struct exr_image image_create(uint32_t width, uint32_t height, uint32_t channels)
{
    return (struct exr_image){width, height, channels, allocate((size_t)width * height, channels * sizeof(float))};
}

const char *encoding_extension(enum encoding encoding)
{
    static const char *const extensions[] = {[ENCODING_EXR] = "exr", "exr", "hdr", "ktx2", "png", "ktx2", "ktx2"};
    assert(encoding != ENCODING_DEFAULT);
    return extensions[encoding];
}

float linear_to_srgb(float value)
{
    return value <= 0.0031308f ? 12.92f * value : 1.055f * powf(value, 1 / 2.4f) - 0.055f;
}

struct bytes image_to_bytes(const struct exr_image *image, enum byte_format format)
{
    unsigned char *bytes = allocate(pixel_count(image), image->channels);
    for (size_t i = 0; i < pixel_count(image) * image->channels; i++)
        bytes[i] = lroundf(255 * clamped(image->values[i], 0, 1));
    struct bytes file = {0};
    if (format == FORMAT_PNG)
        stbi_write_png_to_func(image_write_callback, &file, image->width, image->height, image->channels, bytes, 0);
    else
        stbi_write_jpg_to_func(image_write_callback, &file, image->width, image->height, image->channels, bytes, 92);
    free(bytes);
    return file;
}

static struct bytes image_to_rgbm(const struct exr_image *image)
{
    struct exr_image packed = image_create(image->width, image->height, 4);
    for (size_t i = 0; i < pixel_count(image); i++) {
        float *texel = packed.values + 4 * i;
        for (int c = 0; c < 3; c++)
            texel[c] = powf(image->values[3 * i + c], 1 / RGBM_GAMMA) / RGBM_RANGE;
        texel[3] = clamped(ceilf(255 * greater(texel[0], greater(texel[1], texel[2]))), 1, 255) / 255;
        for (int c = 0; c < 3; c++)
            texel[c] /= texel[3];
    }
    struct bytes file = image_to_bytes(&packed, FORMAT_PNG);
    free(packed.values);
    return file;
}

/* stb truncates mantissas, and readers seldom add half a step back. Adding it here first rounds to the nearest. */
static struct bytes image_to_hdr(const struct exr_image *image)
{
    vec3 *raised = duplicate(image->values, pixel_count(image), sizeof *raised);
    for (size_t i = 0; i < pixel_count(image); i++)
        if (largest(raised[i]) > 0)
            raised[i] = plus(raised[i], splat(ldexpf(1, ilogbf(largest(raised[i])) - 8)));
    struct bytes file = {0};
    stbi_write_hdr_to_func(image_write_callback, &file, image->width, image->height, 3, &raised->x);
    free(raised);
    return file;
}

/* Three mantissas of nine bits, and an exponent of five with a bias of 15. */
static uint32_t pack_rgb9e5(vec3 colour)
{
    colour = min3(max3(colour, splat(0)), splat(65408));
    int exponent = ilogbf(greater(largest(colour) * (1024.0f / 1023), 0x1p-16f)) + 16;
    vec3 steps = scaled(colour, ldexpf(1, 24 - exponent));
    return lroundf(steps.x) | lroundf(steps.y) << 9 | lroundf(steps.z) << 18 | (uint32_t)exponent << 27;
}

static struct bytes image_to_ktx2(const struct exr_image *image)
{
    uint32_t *words = allocate(pixel_count(image), sizeof *words);
    for (size_t i = 0; i < pixel_count(image); i++)
        words[i] = pack_rgb9e5(((const vec3 *)image->values)[i]);
    const struct bytes level = {(unsigned char *)words, pixel_count(image) * sizeof *words};
    struct bytes file = ktx2_write(ENCODING_KTX2, image->width, image->height, &level, 1);
    free(words);
    return file;
}

bool image_encode(const struct exr_image *image, enum encoding encoding, struct bytes *file, struct error *error)
{
    assert(image->channels == 3 || encoding == ENCODING_EXR || encoding == ENCODING_EXR_HALF);
    assert(!encoding_has_blocks(encoding));
    if (encoding == ENCODING_HDR)
        *file = image_to_hdr(image);
    else if (encoding == ENCODING_KTX2)
        *file = image_to_ktx2(image);
    else if (encoding == ENCODING_RGBM)
        *file = image_to_rgbm(image);
    else
        return exr_write(image, encoding == ENCODING_EXR_HALF, file, error);
    return true;
}
