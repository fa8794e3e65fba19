#include "tests/support/baked.h"

#include <string.h>

#include "coordinator/archive/archive.h"

enum { SPREAD_PLACES = 20000 };

bool check_colour(vec3 got, vec3 wanted, double share, double slack, const char *file, int line, const char *what)
{
    bool near = true;
    for (uint32_t channel = 0; channel < 3; channel++) {
        double value = component(wanted, channel);
        near &= fabs(component(got, channel) - value) <= share * fabs(value) + slack;
    }
    return test_check(near, file, line, "%s is (%.5g, %.5g, %.5g), not (%.5g, %.5g, %.5g)", what, got.x, got.y, got.z,
                      wanted.x, wanted.y, wanted.z);
}

const char *test_scene(struct sketch *sketch, const char *name)
{
    struct error error;
    const char *path = test_path(name);
    bool saved = sketch_save(sketch, path, &error);
    sketch_free(sketch);
    if (!CHECK_THAT(saved, "%s", error.message))
        test_abandon();
    return path;
}

const char *test_job(const char *scene, const char *keys)
{
    static const char *const plain[][2] = {{"texels_per_unit", "16"},
                                           {"samples", "256"},
                                           {"target_error", "0"},
                                           {"denoise", "off"},
                                           {"environment", "{color: [0, 0, 0]}"}};
    static unsigned written;
    char *text = (char *)test_text("scene: \"%s\"\n%s\n", scene, keys);
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        char *left = strstr(text, test_text("\n%s: default\n", plain[i][0]));
        if (left)
            left[1] = '#';
        else if (!strstr(text, test_text("\n%s:", plain[i][0])))
            text = (char *)test_text("%s%s: %s\n", text, plain[i][0], plain[i][1]);
    }
    return test_write(test_text("job%u.yaml", ++written), text);
}

static void release_json(void *json)
{
    json_decref(json);
}

json_t *info_of(const char *archive)
{
    const struct command *command = RUN(LIGHTFARM, "info", archive, "--json");
    if (!CHECK_STATUS(command, 0))
        test_abandon();
    json_t *info = json_loads(command->out, 0, NULL);
    REQUIRE(info);
    return test_keep(info, release_json);
}

double info_number(const json_t *info, const char *key)
{
    const json_t *value = json_object_get(info, key);
    REQUIRE(json_is_number(value) || json_is_boolean(value));
    return json_is_true(value) ? 1 : json_number_value(value);
}

const char *info_digest(const json_t *info)
{
    const char *digest = json_string_value(json_object_get(info, "digest"));
    REQUIRE(digest);
    return digest;
}

bool info_warns(const json_t *info, const char *text)
{
    const json_t *warnings = json_object_get(info, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strstr(json_string_value(json_array_get(warnings, i)), text))
            return true;
    return false;
}

static void release_baked(void *thing)
{
    struct baked *baked = thing;
    saved_bake_free(&baked->bake);
    free(baked);
}

static struct baked *open_with_log(const char *archive, const char *log)
{
    struct error error;
    struct baked *baked = test_keep(allocate(1, sizeof *baked), release_baked);
    *baked = (struct baked){.archive = archive, .log = log, .info = info_of(archive)};
    if (!CHECK_THAT(saved_bake_load_groups(archive, &baked->bake, &error), "%s", error.message))
        test_abandon();
    return baked;
}

const struct baked *baked_open(const char *archive)
{
    return open_with_log(archive, "");
}

const struct baked *bake_job(const char *job, const char *device)
{
    const char *archive = test_text("%s.%s.h5", job, device);
    const struct command *command = RUN(LIGHTFARM, "bake", job, "-o", archive, "--device", device);
    if (!CHECK_STATUS(command, 0))
        test_abandon();
    return open_with_log(archive, command->err);
}

const struct baked *bake_sketch(struct sketch *sketch, const char *device, const char *keys, ...)
{
    static unsigned saved;
    va_list values;
    va_start(values, keys);
    const char *text = test_text_from(keys, values);
    va_end(values);
    return bake_job(test_job(test_scene(sketch, test_text("scene%u.glb", ++saved)), text), device);
}

static vec4 texel_of(const struct lightmap *page, enum baked_image image, int x, int y)
{
    size_t at = (size_t)clamped(y, 0, page->height - 1) * page->width + (size_t)clamped(x, 0, page->width - 1);
    switch (image) {
    case BAKED_IRRADIANCE:
        return with_w(page->irradiance[at], 0);
    case BAKED_SAMPLES:
        return (vec4){.x = page->samples[at]};
    case BAKED_STATE:
        return (vec4){.x = page->states[at]};
    case BAKED_ERROR:
        return (vec4){.x = page->error[at]};
    case BAKED_SHADOWMASK:
        REQUIRE(page->shadowmask);
        return page->shadowmask[at];
    case BAKED_OCCLUSION:
        REQUIRE(page->occlusion);
        return (vec4){.x = page->occlusion[at]};
    default:
        REQUIRE(page->directional[0]);
        return with_w(page->directional[image - BAKED_DIRECTIONAL_X][at], 0);
    }
}

/* The barycentrics are those within the UV triangle. */
static vec4 read_image(const struct baked *baked, enum baked_image image, const struct uv_triangle *uv_triangle,
                       vec2 barycentrics)
{
    const struct lightmap *page = &baked->bake.lightmaps.pages[uv_triangle->page];
    vec2 place = interpolate2(uv_triangle->page_coords[0], uv_triangle->page_coords[1], uv_triangle->page_coords[2],
                              barycentrics);
    if (image == BAKED_SAMPLES || image == BAKED_STATE)
        return texel_of(page, image, (int)floorf(place.x), (int)floorf(place.y));
    float left = floorf(place.x - 0.5f), top = floorf(place.y - 0.5f);
    vec4 sum = {0};
    for (int corner = 0; corner < 4; corner++) {
        int x = (int)left + corner % 2, y = (int)top + corner / 2;
        float share = (1 - fabsf(x + 0.5f - place.x)) * (1 - fabsf(y + 0.5f - place.y));
        sum = plus4(sum, scaled4(texel_of(page, image, x, y), share));
    }
    return sum;
}

struct outline {
    vec3 corners[3];
    vec3 face; /* the front's normal times twice the area */
};

static struct outline outline_of(const struct scene *scene, const struct uv_triangle *uv_triangle)
{
    const uint32_t *corners = scene->triangles[uv_triangle->triangle].corners;
    vec3 a = scene->positions[corners[0]], b = scene->positions[corners[1]], c = scene->positions[corners[2]];
    struct outline outline;
    for (int i = 0; i < 3; i++)
        outline.corners[i] = interpolate3(a, b, c, uv_triangle->barycentrics[i]);
    outline.face = cross3(minus(outline.corners[1], outline.corners[0]), minus(outline.corners[2], outline.corners[0]));
    if (dot3(outline.face, cross3(minus(b, a), minus(c, a))) < 0)
        outline.face = scaled(outline.face, -1);
    return outline;
}

/* Finds the barycentrics of a place on the triangle that is near the point. Returns the distance as a share of its
 * size. */
static float approach(const struct outline *outline, vec3 point, vec2 *barycentrics)
{
    const vec3 *corners = outline->corners;
    vec3 u = minus(corners[1], corners[0]), v = minus(corners[2], corners[0]), arm = minus(point, corners[0]);
    vec3 across = cross3(u, v), axis = normalised(across);
    *barycentrics = (vec2){greater(dot3(cross3(arm, v), axis) / length3(across), 0),
                           greater(dot3(cross3(u, arm), axis) / length3(across), 0)};
    float total = greater(barycentrics->x + barycentrics->y, 1);
    *barycentrics = (vec2){barycentrics->x / total, barycentrics->y / total};
    vec3 found = interpolate3(corners[0], corners[1], corners[2], *barycentrics);
    return length3(minus(found, point)) / greater(length3(u), length3(v));
}

vec4 baked_look_up(const struct baked *baked, enum baked_image image, vec3 point, vec3 normal)
{
    const struct saved_bake *bake = &baked->bake;
    const double *origin = bake->model.origin;
    vec3 local = {point.x - origin[0], point.y - origin[1], point.z - origin[2]};
    const struct uv_triangle *nearest = NULL;
    vec2 nearest_weights = {0}, barycentrics;
    float least_miss = 0.01f;
    for (const struct uv_triangle *uv_triangle = bake->unwrapped.layout.uv_triangles;
         uv_triangle < bake->unwrapped.layout.uv_triangles + bake->unwrapped.layout.uv_triangle_count; uv_triangle++) {
        struct outline outline = outline_of(&bake->scene, uv_triangle);
        if (dot3(normalised(outline.face), normalised(normal)) < 0.7f)
            continue;
        float miss = approach(&outline, local, &barycentrics);
        if (miss < least_miss)
            nearest = uv_triangle, nearest_weights = barycentrics, least_miss = miss;
    }
    if (!nearest) {
        CHECK_THAT(false, "no lightmapped surface faces that way at (%g, %g, %g)", point.x, point.y, point.z);
        test_abandon();
    }
    return read_image(baked, image, nearest, nearest_weights);
}

vec3 baked_rgb(const struct baked *baked, vec3 point, vec3 normal)
{
    return xyz(baked_look_up(baked, BAKED_IRRADIANCE, point, normal));
}

float baked_grey(const struct baked *baked, vec3 point, vec3 normal)
{
    return brightness(baked_rgb(baked, point, normal));
}

uint32_t baked_samples(const struct baked *baked, vec3 point, vec3 normal)
{
    return (uint32_t)baked_look_up(baked, BAKED_SAMPLES, point, normal).x;
}

/* Roberts' low-discrepancy sequence, folded onto a triangle. */
static vec2 even_weights(uint32_t index)
{
    vec2 place = {fmod(0.5 + 0.7548776662466927 * index, 1), fmod(0.5 + 0.5698402909980532 * index, 1)};
    return place.x + place.y > 1 ? (vec2){1 - place.x, 1 - place.y} : place;
}

struct spread baked_everywhere(const struct baked *baked)
{
    const struct layout *layout = &baked->bake.unwrapped.layout;
    double area = 0, passed = 0, sum[3] = {0};
    for (size_t i = 0; i < layout->uv_triangle_count; i++)
        area += length3(outline_of(&baked->bake.scene, &layout->uv_triangles[i]).face);
    struct spread spread = {.least = splat(INFINITY)};
    uint32_t taken = 0;
    for (size_t i = 0; i < layout->uv_triangle_count; i++) {
        passed += length3(outline_of(&baked->bake.scene, &layout->uv_triangles[i]).face);
        for (; taken + 0.5 < passed / area * SPREAD_PLACES; taken++) {
            vec3 light = xyz(read_image(baked, BAKED_IRRADIANCE, &layout->uv_triangles[i], even_weights(taken)));
            sum[0] += light.x, sum[1] += light.y, sum[2] += light.z;
            spread.least = min3(spread.least, light);
            spread.most = max3(spread.most, light);
        }
    }
    spread.mean = (vec3){sum[0] / taken, sum[1] / taken, sum[2] / taken};
    return spread;
}

vec3 baked_harmonic(const struct baked *baked, uint32_t probe, uint32_t term)
{
    REQUIRE(probe < baked->bake.scene.probe_count);
    return baked->bake.harmonics[probe * PROBE_TERMS + term];
}

/* Ramamoorthi and Hanrahan 2001, "An Efficient Representation for Irradiance Environment Maps". */
vec3 baked_probe_irradiance(const struct baked *baked, uint32_t probe, vec3 normal)
{
    float x = normal.x, y = normal.y, z = normal.z;
    const float barycentrics[PROBE_TERMS] = {0.886227f,
                                             1.023328f * y,
                                             1.023328f * z,
                                             1.023328f * x,
                                             0.858086f * x * y,
                                             0.858086f * y * z,
                                             0.247708f * (3 * z * z - 1),
                                             0.858086f * x * z,
                                             0.429043f * (x * x - y * y)};
    vec3 sum = {0};
    for (uint32_t term = 0; term < PROBE_TERMS; term++)
        sum = plus_scaled(sum, baked_harmonic(baked, probe, term), barycentrics[term]);
    return sum;
}
