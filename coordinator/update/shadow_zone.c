/* Sources, changed surfaces and pieces of charts are bounded by spheres, and nothing else is taken to block light. So
 * the zone is too large, and never too small. */
#include "coordinator/update/shadow_zone.h"

#include "common/parallel.h"
#include "coordinator/update/tile_bounds.h"
#include "coordinator/update/tile_masks.h"

enum { MOST_PAIRS = 1024 }; /* of a source and a changed surface; each is tested against every piece */
enum { SKY_COLUMNS = 32, SKY_ROWS = 16 };

#define CONTACT_REACH 8.0f    /* texels; this close to a surface, even the shadow of a plain sky is sharp */
#define LEAST_SKY_SHARE 0.01f /* of a sky image's light, in one cell; a plain sky has under a third of that */
#define SKY_CELL_RADIUS 0.15f /* radians */

struct sphere {
    vec3 centre;
    float radius;
};

/* A distant one has a unit direction for its centre, and the sine of its angle for its radius. */
struct source {
    struct sphere bounds;
    bool is_distant;
};

struct zone_search {
    const struct scene *scene;
    const struct layout *layout;
    struct source *sources;  /* owned */
    struct sphere *blockers; /* owned */
    size_t source_count, blocker_count;
    float contact; /* in the scene's units */
    struct tile_mask *zone;
};

static struct sphere sphere_around(struct box box)
{
    return (struct sphere){scaled(plus(box.low, box.high), 0.5f), length3(minus(box.high, box.low)) / 2};
}

static void add_source(struct zone_search *search, struct sphere bounds, bool is_distant)
{
    APPEND(search->sources, search->source_count, (struct source){bounds, is_distant});
}

static void add_lamps(struct zone_search *search)
{
    const struct scene *scene = search->scene;
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++) {
        float radius = light->type == LIGHT_RECT ? hypotf(light->size.x, light->size.y) / 2 : light->radius;
        if (light->type == LIGHT_SUN)
            add_source(search, (struct sphere){scaled(light->direction, -1), sinf(lesser(radius, PI / 2))}, true);
        else
            add_source(search, (struct sphere){light->position, radius}, false);
    }
}

static void add_emitters(struct zone_search *search, const struct model *model)
{
    const struct scene *scene = search->scene;
    for (uint32_t i = 0; i < scene->surface_count; i++) {
        const struct triangle_bounds *extent = &model_instance_of_surface(model, i)->extent;
        if (largest(scene->materials[scene->surfaces[i].material].emission) > 0 && extent->low[0] <= extent->high[0])
            add_source(search,
                       sphere_around((struct box){model_point(model, extent->low), model_point(model, extent->high)}),
                       false);
    }
}

/* A sky image may hold a sun. */
static void add_bright_sky(struct zone_search *search)
{
    struct sky sky = search->scene->sky;
    double cells[SKY_ROWS][SKY_COLUMNS] = {0}, total = 0;
    for (size_t y = 0; y < sky.height; y++) {
        float area = sinf(PI * ((float)y + 0.5f) / (float)sky.height);
        for (size_t x = 0; x < sky.width; x++) {
            float light = area * largest(search->scene->sky_pixels[y * sky.width + x]);
            cells[y * SKY_ROWS / sky.height][x * SKY_COLUMNS / sky.width] += light;
            total += light;
        }
    }
    for (int row = 0; row < SKY_ROWS; row++)
        for (int column = 0; column < SKY_COLUMNS; column++) {
            float down = PI * ((float)row + 0.5f) / SKY_ROWS,
                  around = 2 * PI * (((float)column + 0.5f) / SKY_COLUMNS - 0.5f) - sky.rotation;
            vec3 direction = {sinf(down) * cosf(around), cosf(down), sinf(down) * sinf(around)};
            if (cells[row][column] > LEAST_SKY_SHARE * total)
                add_source(search, (struct sphere){direction, SKY_CELL_RADIUS}, true);
        }
}

static void add_blockers(struct zone_search *search, const struct surface_differences *differences)
{
    bool are_joined = (search->source_count + 1) * differences->box_count > MOST_PAIRS;
    struct box box = box_empty();
    for (size_t i = 0; i < differences->box_count; i++) {
        box = are_joined ? box_joined(box, differences->boxes[i]) : differences->boxes[i];
        if (!are_joined || i + 1 == differences->box_count)
            APPEND(search->blockers, search->blocker_count, sphere_around(box));
    }
}

/* The rays from the receiver to the source lie in a cone, whose radius goes from the one's to the other's. */
static bool lies_between(struct sphere blocker, struct sphere receiver, struct source source)
{
    vec3 offset = minus(blocker.centre, receiver.centre);
    vec3 way = source.is_distant ? source.bounds.centre : minus(source.bounds.centre, receiver.centre);
    float length = length3(way), along = dot3(offset, way) / length;
    float slope = source.is_distant ? source.bounds.radius : (source.bounds.radius - receiver.radius) / length;
    along = clamped(along, 0, source.is_distant ? FAR : length);
    float miss = length3(plus_scaled(offset, way, -along / length));
    return !(miss * sqrtf(greater(1 - square(slope), 0)) > blocker.radius + receiver.radius + slope * along);
}

static bool may_be_shadowed(const struct zone_search *search, struct sphere receiver)
{
    for (const struct sphere *blocker = search->blockers; blocker < search->blockers + search->blocker_count;
         blocker++) {
        if (length3(minus(blocker->centre, receiver.centre)) <= blocker->radius + receiver.radius + search->contact)
            return true;
        for (size_t i = 0; i < search->source_count; i++)
            if (lies_between(*blocker, receiver, search->sources[i]))
                return true;
    }
    return false;
}

/* A piece is one chart's triangles in the tile. */
static void search_tile(const struct zone_search *search, const struct tile *tile, struct tile_mask *zone)
{
    const struct layout *layout = search->layout;
    const uint32_t *first = layout->tile_triangles + tile->first_tile_triangle, *end = first + tile->uv_triangle_count;
    for (const uint32_t *next = first; first < end; first = next) {
        struct box bounds = box_empty();
        for (; next < end && layout->uv_triangles[*next].chart == layout->uv_triangles[*first].chart; next++)
            bounds = box_joined(bounds, bounds_in_tile(search->scene, &layout->uv_triangles[*next], tile, 0));
        if (!(bounds.low.x <= bounds.high.x) || !may_be_shadowed(search, sphere_around(bounds)))
            continue;
        for (; first < next; first++) {
            struct tile_mask covered =
                tile_mask_of_box(tile, uv_triangle_box(&layout->uv_triangles[*first], layout->pages[tile->page], 0));
            tile_mask_add(zone, &covered);
        }
    }
}

static void search_tiles(void *context, size_t first, size_t end)
{
    const struct zone_search *search = context;
    for (size_t i = first; i < end; i++)
        search_tile(search, &search->layout->tiles[i], &search->zone[i]);
}

struct tile_mask *find_shadow_zone(const struct bake_state *later, const struct scene *light,
                                   const struct surface_differences *differences, const struct layout *layout)
{
    struct zone_search search = {
        .scene = light, .layout = layout, .contact = CONTACT_REACH / (float)later->unwrapped->atlas.texels_per_unit};
    add_lamps(&search);
    add_emitters(&search, later->imported.model);
    add_bright_sky(&search);
    add_blockers(&search, differences);
    if (search.source_count * search.blocker_count <= MOST_PAIRS)
        search.zone = allocate(layout->tile_count, sizeof *search.zone);
    if (search.zone && search.blocker_count)
        parallel_for(layout->tile_count, 64, search_tiles, &search);
    free(search.sources);
    free(search.blockers);
    return search.zone;
}
