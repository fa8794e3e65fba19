/* The network sees colour alone. So each open surface gets a box of its own on a sheet, scaled to a mean of 1 and
 * framed with its own filtered light: nothing bleeds in, no rim darkens, and the unit of light drops out. Its answer
 * then takes its local mean from the built-in filter, and may differ from that only by the noise that is left there,
 * so hard shadows and black stay as they are. */
#include "coordinator/finish/refine.h"

#include "coordinator/finish/planes.h"

enum {
    FRAME = 6,           /* texels round each box */
    LEAST_TEXELS = 1024, /* in a smaller region the network takes noise for detail */
    LEAST_SIDE = 8,
    MOST_WASTE = 8, /* a box's area over its region's */
};

#define FAINT_NOISE 0.001f /* of the light; a region with no more is left alone */
#define LEEWAY 1.5f        /* standard deviations */

/* Texels that are joined over one open surface. */
struct region {
    size_t first, count; /* in the list of texels */
    struct texel_box box;
    float mean;
    int x, y; /* of the box on the sheet */
};

struct sheet {
    const struct guide *guide;
    uint32_t *texels; /* places on the page, region by region */
    size_t texel_count;
    struct region *regions;
    size_t region_count;
    int width, height;
};

static void join(struct sheet *sheet, bool *seen, size_t at)
{
    if (!seen[at])
        sheet->texels[sheet->texel_count++] = at;
    seen[at] = true;
}

static struct region flood(struct sheet *sheet, bool *seen, size_t start)
{
    const struct guide *guide = sheet->guide;
    struct region region = {.first = sheet->texel_count, .box = {guide->width, guide->height, 0, 0}};
    join(sheet, seen, start);
    for (; region.first + region.count < sheet->texel_count; region.count++) {
        size_t at = sheet->texels[region.first + region.count];
        int x = (int)(at % guide->width), y = (int)(at / guide->width);
        region.box = (struct texel_box){lesser(region.box.left, x), lesser(region.box.top, y),
                                        greater(region.box.right, x + 1), greater(region.box.bottom, y + 1)};
        for (int heading = HEADING_RIGHT; heading <= HEADING_DOWN; heading++) {
            size_t stride = guide_stride(guide, heading);
            if (guide->reaches[at][heading])
                join(sheet, seen, at + stride);
            if (at >= stride && guide->reaches[at - stride][heading])
                join(sheet, seen, at - stride);
        }
    }
    return region;
}

/* Finds the region's mean too. */
static bool is_worth_it(const struct sheet *sheet, const struct signal *signal, const vec3 *total,
                        struct region *region)
{
    size_t width = region->box.right - region->box.left, height = region->box.bottom - region->box.top, noisy = 0;
    double sum = 0;
    for (const uint32_t *at = sheet->texels + region->first; at < sheet->texels + region->first + region->count; at++) {
        sum += brightness(xyz(signal->terms[*at]));
        noisy += signal->variances[*at] > square(FAINT_NOISE * brightness(total[*at]));
    }
    region->mean = sum / (double)region->count;
    return region->count >= LEAST_TEXELS && width >= LEAST_SIDE && height >= LEAST_SIDE
           && width * height <= MOST_WASTE * region->count && noisy && isnormal(region->mean);
}

static void find_regions(struct sheet *sheet, const struct signal *signal, const vec3 *total)
{
    size_t area = (size_t)sheet->guide->width * sheet->guide->height;
    bool *seen = allocate(area, sizeof *seen);
    sheet->texels = allocate(area, sizeof *sheet->texels);
    for (size_t at = 0; at < area; at++) {
        if (seen[at] || !(signal->variances[at] > 0))
            continue;
        struct region region = flood(sheet, seen, at);
        if (is_worth_it(sheet, signal, total, &region))
            APPEND(sheet->regions, sheet->region_count, region);
        else
            sheet->texel_count = region.first;
    }
    free(seen);
}

static int tallest_first(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    int taller = (b->box.bottom - b->box.top) - (a->box.bottom - a->box.top);
    return taller ? taller : (a->first > b->first) - (a->first < b->first);
}

static void shelve_regions(struct sheet *sheet)
{
    qsort(sheet->regions, sheet->region_count, sizeof *sheet->regions, tallest_first);
    int x = 0, y = 0;
    for (struct region *region = sheet->regions; region < sheet->regions + sheet->region_count; region++) {
        int width = region->box.right - region->box.left + 2 * FRAME;
        if (x + width > sheet->guide->width + 2 * FRAME) {
            x = 0;
            y = sheet->height;
        }
        region->x = x + FRAME;
        region->y = y + FRAME;
        x += width;
        sheet->width = greater(sheet->width, x);
        sheet->height = greater(sheet->height, y + region->box.bottom - region->box.top + 2 * FRAME);
    }
}

static size_t place_on_sheet(const struct sheet *sheet, const struct region *region, size_t at)
{
    size_t x = at % sheet->guide->width - region->box.left, y = at / sheet->guide->width - region->box.top;
    return (region->y + y) * sheet->width + region->x + x;
}

static void paint(const struct sheet *sheet, const vec4 *light, vec3 *pixels, uint32_t *marks)
{
    for (const struct region *region = sheet->regions; region < sheet->regions + sheet->region_count; region++)
        for (size_t i = region->first; i < region->first + region->count; i++) {
            size_t place = place_on_sheet(sheet, region, sheet->texels[i]);
            pixels[place] = scaled(xyz(light[sheet->texels[i]]), 1 / region->mean);
            marks[place] = 1;
        }
}

/* The answers are in the order of the sheet's list of texels. */
static bool run_network(struct oidn *oidn, const struct sheet *sheet, const vec4 *raw, const vec4 *filtered,
                        vec3 *answers, struct error *error)
{
    size_t area = (size_t)sheet->width * sheet->height;
    vec3 *noisy = allocate(area, sizeof *noisy), *clean = allocate(area, sizeof *clean);
    uint32_t *marks = allocate(area, sizeof *marks);
    paint(sheet, filtered, noisy, marks);
    planes_dilate(&(struct planes){{{(float *)noisy, 3}}, 1, sheet->width, sheet->height}, marks, 4 * FRAME);
    paint(sheet, raw, noisy, marks);
    bool done = oidn_filter(oidn, noisy, clean, sheet->width, sheet->height, error);
    for (const struct region *region = sheet->regions; region < sheet->regions + sheet->region_count; region++)
        for (size_t i = region->first; i < region->first + region->count; i++)
            answers[i] = scaled(clean[place_on_sheet(sheet, region, sheet->texels[i])], region->mean);
    free(noisy);
    free(clean);
    free(marks);
    return done;
}

static float reconcile(float filtered, float answer, float filtered_mean, float answer_mean, float leeway)
{
    float scaled_answer = answer_mean > 0 ? answer * (filtered_mean / answer_mean) : filtered;
    leeway = lesser(leeway, filtered / 2);
    return clamped(scaled_answer, filtered - leeway, filtered + leeway);
}

static void take_answers(const struct sheet *sheet, const vec3 *answers, struct signal *signal)
{
    /* With no difference in its first term, the filter is a plain blur that stops at walls. */
    struct signal means = signal_create(sheet->guide, 3);
    for (size_t i = 0; i < sheet->texel_count; i++) {
        size_t at = sheet->texels[i];
        means.terms[3 * at + 1] = signal->terms[at];
        means.terms[3 * at + 2] = with_w(answers[i], 0);
        means.variances[at] = 1;
    }
    filter_signal(sheet->guide, &means);
    for (size_t i = 0; i < sheet->texel_count; i++) {
        size_t at = sheet->texels[i];
        vec4 *light = &signal->terms[at], ours = means.terms[3 * at + 1], its = means.terms[3 * at + 2];
        float leeway = LEEWAY * sqrtf(signal->variances[at]);
        *light = (vec4){reconcile(light->x, answers[i].x, ours.x, its.x, leeway),
                        reconcile(light->y, answers[i].y, ours.y, its.y, leeway),
                        reconcile(light->z, answers[i].z, ours.z, its.z, leeway), light->w};
    }
    signal_free(&means);
}

bool refine_signal(struct oidn *oidn, const struct guide *guide, const vec4 *raw, const vec3 *total,
                   struct signal *signal, struct error *error)
{
    struct sheet sheet = {.guide = guide};
    find_regions(&sheet, signal, total);
    bool done = true;
    if (sheet.region_count) {
        shelve_regions(&sheet);
        vec3 *answers = allocate(sheet.texel_count, sizeof *answers);
        done = run_network(oidn, &sheet, raw, signal->terms, answers, error);
        if (done)
            take_answers(&sheet, answers, signal);
        free(answers);
    }
    free(sheet.texels);
    free(sheet.regions);
    return done;
}
