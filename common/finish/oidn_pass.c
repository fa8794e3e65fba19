/* The network sees only colour. So each connected surface is packed into its own box in one image, scaled to a mean
 * of 1 and bordered with its own filtered light. Nothing then bleeds in, no edge darkens, and the unit of light drops
 * out. The output takes its local mean from the built-in filter, and may differ from that filter's result only by the
 * noise that is left, so hard shadows and black areas stay as they are. */
#include "common/finish/oidn_pass.h"

#include <assert.h>

#include "common/finish/planes.h"

enum {
    BORDER = 6,        /* in texels, round each box */
    MIN_TEXELS = 1024, /* in a smaller region the network takes noise for detail */
    MIN_SIDE = 8,
    MAX_WASTE = 8, /* the largest ratio of a box's area to its region's */
};

#define FAINT_NOISE 0.001f  /* relative to the light; a region with no more noise is left alone */
#define MAX_DEVIATIONS 1.5f /* how many standard deviations the network may move a texel */

/* A connected component of texels with no wall between them. */
struct oidn_region {
    size_t first, count; /* a range of the image's `texels` */
    struct texel_box box;
    float mean;
    int x, y; /* the box's position in the image */
};

struct oidn_image {
    const struct filter_features *features;
    uint32_t *texels; /* indices on the page, grouped by region */
    size_t texel_count;
    struct oidn_region *regions;
    size_t region_count;
    int width, height;
};

static void join(struct oidn_image *image, bool *seen, size_t at)
{
    if (!seen[at])
        image->texels[image->texel_count++] = at;
    seen[at] = true;
}

static struct oidn_region flood_fill(struct oidn_image *image, bool *seen, size_t start)
{
    const struct filter_features *features = image->features;
    struct oidn_region region = {.first = image->texel_count, .box = {features->width, features->height, 0, 0}};
    join(image, seen, start);
    for (; region.first + region.count < image->texel_count; region.count++) {
        size_t at = image->texels[region.first + region.count];
        int x = (int)(at % features->width), y = (int)(at / features->width);
        region.box = (struct texel_box){lesser(region.box.left, x), lesser(region.box.top, y),
                                        greater(region.box.right, x + 1), greater(region.box.bottom, y + 1)};
        for (int step = STEP_RIGHT; step <= STEP_DOWN; step++) {
            size_t stride = step_stride(features, step);
            if (features->run_lengths[at][step])
                join(image, seen, at + stride);
            if (at >= stride && features->run_lengths[at - stride][step])
                join(image, seen, at - stride);
        }
    }
    return region;
}

/* This also sets the region's mean. */
static bool is_worth_denoising(const struct oidn_image *image, const struct signal *signal, const vec3 *total,
                               struct oidn_region *region)
{
    size_t width = region->box.right - region->box.left, height = region->box.bottom - region->box.top, noisy = 0;
    double sum = 0;
    for (const uint32_t *at = image->texels + region->first; at < image->texels + region->first + region->count; at++) {
        sum += brightness(xyz(signal->terms[*at]));
        noisy += signal->variances[*at] > square(FAINT_NOISE * brightness(total[*at]));
    }
    region->mean = sum / (double)region->count;
    return region->count >= MIN_TEXELS && width >= MIN_SIDE && height >= MIN_SIDE
           && width * height <= MAX_WASTE * region->count && noisy && isnormal(region->mean);
}

static void find_regions(struct oidn_image *image, const struct signal *signal, const vec3 *total)
{
    size_t area = (size_t)image->features->width * image->features->height;
    bool *seen = allocate(area, sizeof *seen);
    image->texels = allocate(area, sizeof *image->texels);
    for (size_t at = 0; at < area; at++) {
        if (seen[at] || !(signal->variances[at] > 0))
            continue;
        struct oidn_region region = flood_fill(image, seen, at);
        if (is_worth_denoising(image, signal, total, &region))
            APPEND(image->regions, image->region_count, region);
        else
            image->texel_count = region.first;
    }
    free(seen);
}

static int tallest_first(const void *left, const void *right)
{
    const struct oidn_region *a = left, *b = right;
    int taller = (b->box.bottom - b->box.top) - (a->box.bottom - a->box.top);
    return taller ? taller : (a->first > b->first) - (a->first < b->first);
}

static void pack_shelves(struct oidn_image *image)
{
    qsort(image->regions, image->region_count, sizeof *image->regions, tallest_first);
    int x = 0, y = 0;
    for (struct oidn_region *region = image->regions; region < image->regions + image->region_count; region++) {
        int width = region->box.right - region->box.left + 2 * BORDER;
        if (x + width > image->features->width + 2 * BORDER) {
            x = 0;
            y = image->height;
        }
        region->x = x + BORDER;
        region->y = y + BORDER;
        x += width;
        image->width = greater(image->width, x);
        image->height = greater(image->height, y + region->box.bottom - region->box.top + 2 * BORDER);
    }
}

static size_t pixel_index(const struct oidn_image *image, const struct oidn_region *region, size_t at)
{
    size_t x = at % image->features->width - region->box.left, y = at / image->features->width - region->box.top;
    assert(region->x + x < (size_t)image->width && region->y + y < (size_t)image->height);
    return (region->y + y) * image->width + region->x + x;
}

static void write_regions(const struct oidn_image *image, const vec4 *light, vec3 *pixels, uint32_t *marks)
{
    for (const struct oidn_region *region = image->regions; region < image->regions + image->region_count; region++)
        for (size_t i = region->first; i < region->first + region->count; i++) {
            size_t place = pixel_index(image, region, image->texels[i]);
            pixels[place] = scaled(xyz(light[image->texels[i]]), 1 / region->mean);
            marks[place] = 1;
        }
}

/* The outputs are in the order of the image's `texels`. */
static bool run_network(struct oidn *oidn, const struct oidn_image *image, const vec4 *raw, const vec4 *filtered,
                        vec3 *outputs, struct error *error)
{
    size_t area = (size_t)image->width * image->height;
    vec3 *noisy = allocate(area, sizeof *noisy), *clean = allocate(area, sizeof *clean);
    uint32_t *marks = allocate(area, sizeof *marks);
    write_regions(image, filtered, noisy, marks);
    planes_dilate(&(struct planes){{{(float *)noisy, 3}}, 1, image->width, image->height}, marks, 4 * BORDER);
    write_regions(image, raw, noisy, marks);
    bool done = oidn_filter(oidn, noisy, clean, image->width, image->height, error);
    for (const struct oidn_region *region = image->regions; region < image->regions + image->region_count; region++)
        for (size_t i = region->first; i < region->first + region->count; i++)
            outputs[i] = scaled(clean[pixel_index(image, region, image->texels[i])], region->mean);
    free(noisy);
    free(clean);
    free(marks);
    return done;
}

static float reconcile(float filtered, float output, float filtered_mean, float output_mean, float limit)
{
    float scaled_output = output_mean > 0 ? output * (filtered_mean / output_mean) : filtered;
    limit = lesser(limit, filtered / 2);
    return clamped(scaled_output, filtered - limit, filtered + limit);
}

static void merge_outputs(const struct oidn_image *image, const vec3 *outputs, struct signal *signal)
{
    /* The first term is zero everywhere, which makes the filter a plain blur that stops at walls. */
    struct signal means = signal_create(image->features, 3);
    for (size_t i = 0; i < image->texel_count; i++) {
        size_t at = image->texels[i];
        means.terms[3 * at + 1] = signal->terms[at];
        means.terms[3 * at + 2] = with_w(outputs[i], 0);
        means.variances[at] = 1;
    }
    atrous_filter(image->features, &means);
    for (size_t i = 0; i < image->texel_count; i++) {
        size_t at = image->texels[i];
        vec4 *light = &signal->terms[at], ours = means.terms[3 * at + 1], its = means.terms[3 * at + 2];
        float limit = MAX_DEVIATIONS * sqrtf(signal->variances[at]);
        *light = (vec4){reconcile(light->x, outputs[i].x, ours.x, its.x, limit),
                        reconcile(light->y, outputs[i].y, ours.y, its.y, limit),
                        reconcile(light->z, outputs[i].z, ours.z, its.z, limit), light->w};
    }
    signal_free(&means);
}

bool oidn_pass_run(struct oidn *oidn, const struct filter_features *features, const vec4 *raw, const vec3 *total,
                   struct signal *signal, struct error *error)
{
    assert(signal->term_count == 1);
    struct oidn_image image = {.features = features};
    find_regions(&image, signal, total);
    bool done = true;
    if (image.region_count) {
        pack_shelves(&image);
        vec3 *outputs = allocate(image.texel_count, sizeof *outputs);
        done = run_network(oidn, &image, raw, signal->terms, outputs, error);
        if (done)
            merge_outputs(&image, outputs, signal);
        free(outputs);
    }
    free(image.texels);
    free(image.regions);
    return done;
}
