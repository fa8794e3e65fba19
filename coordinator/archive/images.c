/* Writes and reads the finished lightmaps. */
#include <string.h>

#include "coordinator/archive/parts.h"

/* One of a lightmap's images. */
struct stored_image {
    const char *name;
    size_t offset; /* of its pointer */
    enum element_type element;
    uint32_t channels;   /* 0: a single channel, stored without that axis */
    uint32_t layer;      /* that it belongs to; 0: every lightmap has it */
    bool is_final_early; /* It holds no light, so stitching and dilation leave it alone. */
};

static const struct stored_image images[] = {
    {"irradiance", offsetof(struct lightmap, irradiance), ELEMENT_F32, 3, 0, false},
    {"samples", offsetof(struct lightmap, samples), ELEMENT_U32, 0, 0, true},
    {"error", offsetof(struct lightmap, error), ELEMENT_F32, 0, 0, true},
    {"state", offsetof(struct lightmap, states), ELEMENT_U8, 0, 0, true},
    {"directional_x", offsetof(struct lightmap, directional[0]), ELEMENT_F32, 3, LAYER_DIRECTIONAL, false},
    {"directional_y", offsetof(struct lightmap, directional[1]), ELEMENT_F32, 3, LAYER_DIRECTIONAL, false},
    {"directional_z", offsetof(struct lightmap, directional[2]), ELEMENT_F32, 3, LAYER_DIRECTIONAL, false},
    {"shadowmask", offsetof(struct lightmap, shadowmask), ELEMENT_F32, 4, LAYER_SHADOWMASK, false},
    {"occlusion", offsetof(struct lightmap, occlusion), ELEMENT_F32, 0, LAYER_OCCLUSION, false},
};

static struct h5_row image_row(const struct stored_image *image, const struct lightmap *lightmap)
{
    return (struct h5_row){image->element, {lightmap->width, image->channels}};
}

static void write_images(struct h5_file *h5, size_t page, const struct lightmap *lightmap, bool early_ones)
{
    h5_enter_group(h5, "/lightmaps/%04zu", page);
    for (const struct stored_image *image = images; image < images + COUNT_OF(images); image++) {
        const void *pixels;
        memcpy(&pixels, (const char *)lightmap + image->offset, sizeof pixels);
        if (pixels && image->is_final_early == early_ones)
            h5_write(h5, image->name, image_row(image, lightmap), lightmap->height, pixels);
    }
}

void final_images_write(struct h5_file *h5, size_t page, const struct lightmap *lightmap)
{
    write_images(h5, page, lightmap, true);
}

void images_write(struct h5_file *h5, const struct lightmaps *lightmaps, size_t pages_done)
{
    h5_enter_group(h5, "/lightmaps");
    for (size_t page = 0; page < lightmaps->page_count; page++) {
        write_images(h5, page, &lightmaps->pages[page], false);
        if (page >= pages_done)
            final_images_write(h5, page, &lightmaps->pages[page]);
    }
}

static void read_lightmap(struct h5_file *h5, struct lightmap *lightmap, uint32_t layers)
{
    for (const struct stored_image *image = images; image < images + COUNT_OF(images); image++) {
        if (image->layer & ~layers)
            continue;
        struct h5_row row = image_row(image, lightmap);
        void *pixels = h5_read(h5, image->name, row, lightmap->height);
        if (image->element == ELEMENT_F32)
            zero_non_finite(pixels, lightmap->height * h5_row_size(row) / sizeof(float));
        memcpy((char *)lightmap + image->offset, &pixels, sizeof pixels);
    }
    for (size_t i = 0; lightmap->states && i < (size_t)lightmap->width * lightmap->height; i++)
        if (lightmap->states[i] > TEXEL_BURIED)
            h5_fail_damaged(h5, "state", "is out of range");
}

static enum denoiser denoiser_named(const char *name)
{
    for (enum denoiser denoiser = 0; denoiser_names[denoiser]; denoiser++)
        if (strcmp(name, denoiser_names[denoiser]) == 0)
            return denoiser;
    return DENOISE_AUTO;
}

void archive_read_lightmaps(struct archive *archive, struct lightmaps *lightmaps)
{
    struct h5_file *h5 = archive->h5;
    const struct summary *summary = &archive->summary;
    lightmaps->denoiser = denoiser_named(summary->denoiser);
    lightmaps->page_count = summary->page_count;
    lightmaps->pages = allocate(lightmaps->page_count, sizeof *lightmaps->pages);
    for (size_t page = 0; page < lightmaps->page_count; page++) {
        struct page size = summary->pages[page];
        lightmaps->pages[page] = (struct lightmap){.width = size.width, .height = size.height};
        h5_enter_group(h5, "/lightmaps/%04zu", page);
        read_lightmap(h5, &lightmaps->pages[page], summary->layers);
    }
}
