#include "coordinator/import/gltf/rgba_image.h"

#include <limits.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <string.h>
#include <webp/decode.h>

#include "coordinator/import/gltf/basis.h"

enum { LONGEST_SIDE = 16384 };

const char *image_media_type(struct bytes file)
{
    static const struct {
        const char *type;
        size_t offset;
        const char *signature;
    } formats[] = {{"image/png", 0, "\x89PNG\r\n\x1a\n"}, {"image/jpeg", 0, "\xff\xd8\xff"},
                   {"image/webp", 8, "WEBPVP8"},          {"image/ktx2", 0, "\xabKTX 20\xbb"},
                   {"image/avif", 4, "ftypavi"},          {"image/vnd-ms.dds", 0, "DDS \x7c"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t length = strlen(formats[i].signature);
        if (file.size >= formats[i].offset + length
            && memcmp(file.data + formats[i].offset, formats[i].signature, length) == 0)
            return formats[i].type;
    }
    return NULL;
}

static bool has_type(struct bytes file, const char *wanted)
{
    const char *type = image_media_type(file);
    return type && strcmp(type, wanted) == 0;
}

bool rgba_image_measure(const char *name, struct bytes file, struct rgba_image *image, struct error *error)
{
    *image = (struct rgba_image){0};
    int width = 0, height = 0, channels;
    bool known = has_type(file, "image/ktx2") ? basis_measure(file, &width, &height)
                 : has_type(file, "image/webp")
                     ? WebPGetInfo(file.data, file.size, &width, &height)
                     : file.size && file.size <= INT_MAX
                           && stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels);
    *image = (struct rgba_image){.width = width, .height = height < 0 ? -(uint32_t)height : (uint32_t)height};
    if (!known || !image->width || !image->height)
        return fail(error, "%s: is not an image that Lightfarm can read; save it as PNG, JPEG or WebP", name);
    if (image->width > LONGEST_SIDE || image->height > LONGEST_SIDE)
        return fail(error, "%s: is %u x %u pixels, and the limit is %d a side; scale it down", name, image->width,
                    image->height, LONGEST_SIDE);
    return true;
}

bool rgba_image_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error)
{
    if (!rgba_image_measure(name, file, image, error))
        return false;
    if (has_type(file, "image/ktx2"))
        return basis_decode(name, file, image, error);
    int width = 0, height = 0, channels;
    /* Both libraries take their memory from malloc. */
    void *pixels = has_type(file, "image/webp")
                       ? WebPDecodeRGBA(file.data, file.size, &width, &height)
                       : stbi_load_from_memory(file.data, (int)file.size, &width, &height, &channels, 4);
    if (!pixels || (uint32_t)width != image->width || (uint32_t)height != image->height) {
        free(pixels);
        return fail(error, "%s: is damaged, or ends early; save it again", name);
    }
    image->pixels = pixels;
    return true;
}

void image_write_callback(void *context, void *data, int size)
{
    struct bytes *file = context;
    file->data = reallocate(file->data, file->size + size, 1);
    memcpy(file->data + file->size, data, size);
    file->size += size;
}

struct bytes rgba_image_to_png(const struct rgba_image *image)
{
    struct bytes file = {0};
    stbi_write_png_to_func(image_write_callback, &file, (int)image->width, (int)image->height, 4, image->pixels, 0);
    return file;
}

bool image_make_portable(const char *name, struct bytes *file, struct error *error)
{
    struct rgba_image image;
    if (image_media_type(*file))
        return true;
    if (!rgba_image_decode(name, *file, &image, error))
        return false;
    free(file->data);
    *file = rgba_image_to_png(&image);
    free(image.pixels);
    return true;
}
