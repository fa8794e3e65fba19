/* The atlas holds lightmap UVs for every mesh and a placement on a page for every instance. Archives store it
 * unchanged. Building it goes through welded_mesh.h (welding and charts), uv_variant.h (sizes) and pack.h (packing). */
#pragma once

#include "common/layout.h"
#include "common/tasks/tasks.h"
#include "coordinator/import/model/model.h"

enum { MAX_PAGES = 10000, MAX_PAGE_SIDE = 16384, MAX_PAGE_TEXELS = 2000000000 /* over all pages */ };

/* A primitive's triangle with its lightmap UVs, or a part of one that was cut at a wall or to fit a page. Archives
 * call these "pieces". */
struct chart_triangle {
    uint32_t triangle;
    uint32_t chart;       /* numbered within the mesh's unwraps */
    vec2 barycentrics[3]; /* of its corners; (0, 0), (1, 0), (0, 1) if it is uncut */
    vec2 uvs[3];          /* the export's TEXCOORD_1 */
};

/* The triangles of one primitive that share a page. Each unwrap becomes one primitive of the export. */
struct unwrap {
    uint32_t primitive;
    uint32_t first_triangle, triangle_count;
};

/* Puts an unwrap on a page for one instance: the page's UV, from 0 to 1, is uv * scale + offset. An instance's
 * placements are consecutive, and together cover all its triangles, including degenerate ones. */
struct placement {
    uint32_t instance, unwrap, page;
    vec2 scale, offset;
};

struct atlas {
    struct page *pages;
    struct chart_triangle *triangles;
    struct unwrap *unwraps;
    struct placement *placements;
    size_t page_count, triangle_count, unwrap_count, placement_count;
    double texels_per_unit; /* the job's, or the one chosen for it */
    bool has_vast_charts;   /* whose texels are smaller near lamps; archives do not keep this */
};

/* Where thin walls and hidden faces are looked for. The occluders are asked for late, so that the unwrap need not wait
 * for their BVH. */
struct occluder_source {
    const struct occluders *(*get_occluders)(void *context, struct error *error); /* NULL on failure */
    void *context;
    struct messages *helpers; /* as for tasks_run */
};

/* Unless `source` is NULL, charts are cut along thin walls, and hidden and vast ones get fewer texels. The result is
 * the same on any threads and ranks. */
bool atlas_build(const struct model *model, const struct occluder_source *source, const struct job *job,
                 struct atlas *atlas, struct warnings *warnings, struct error *error);

/* Pages that already hold other objects' charts. */
struct used_pages {
    const struct layout *layout; /* of those charts */
    const uint32_t *page_sets;   /* for each page, that of its objects, or NONE if it has none */
    double texels_per_unit;
};

/* Does the same, but puts the charts into the free space of those pages, and then on new ones. The pages keep their
 * sizes. Warns if a fresh pack would be much smaller. */
bool atlas_build_onto(const struct used_pages *used, const struct model *model, const struct occluder_source *source,
                      const struct job *job, struct atlas *atlas, struct warnings *warnings, struct error *error);
void atlas_free(struct atlas *atlas);

/* Sorts the placements by instance, and then by unwrap. */
void atlas_sort_placements(struct atlas *atlas);

bool pages_within_limits(const struct page *pages, size_t count);

/* Places every triangle on its page and finds the texels. Fails if an atlas that was read from a file does not fit
 * the model. */
bool atlas_lay_out(const struct atlas *atlas, const struct model *model, struct layout *layout, struct error *error);
