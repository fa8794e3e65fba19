#include "coordinator/job/schema.h"

#include <assert.h>

#include "coordinator/job/light_groups.h"

#define OPTIONAL .required = false
#define REQUIRED .required = true
#define RANGE(from, to) .low = (from), .high = (to)
#define ANYWHERE RANGE(-FARTHEST, FARTHEST)
#define WORDS(...)                 \
    .words = (const char *const[]) \
    {                              \
        __VA_ARGS__, NULL          \
    }
#define ITEM(type, kind, ...)                  \
    .keys = &(const struct job_key)            \
    {                                          \
        "", kind, 0, sizeof(type), __VA_ARGS__ \
    }
#define UV_POLICIES WORDS("auto", "keep", "generate")

const char *const denoiser_names[] = {"auto", "filter", "off", NULL};
const char *const layer_names[] = {"directional", "shadowmask", "occlusion", NULL};
const char *const light_type_names[] = {"sun", "point", "spot", "rect", "disc", NULL};

static bool check_direction(const void *value, struct error *error)
{
    const double *direction = value;
    return fabs(direction[0]) + fabs(direction[1]) + fabs(direction[2]) > 1e-12
           || fail(error, "has no length, so it points nowhere");
}

static bool check_group(const void *value, struct error *error)
{
    return name_check(*(const char *const *)value, error);
}

static bool check_view(const void *value, struct error *error)
{
    const struct job_view *view = value;
    for (int axis = 0; axis < 3; axis++)
        if (view->position[axis] != view->target[axis])
            return true;
    return fail(error, "its target is its position, so it looks nowhere");
}

static bool check_probes(const void *value, struct error *error)
{
    const struct job_probes *probes = value;
    return isnan(probes->spacing) || !probes->point_count || fail(error, "give 'positions' or 'spacing', not both");
}

enum { SUN = 1 << LIGHT_SUN, POINT = 1 << LIGHT_POINT, SPOT = 1 << LIGHT_SPOT };
enum { RECT = 1 << LIGHT_RECT, DISC = 1 << LIGHT_DISC };

bool job_light_fits(const struct job_light *light, enum light_type type, struct error *error)
{
    assert(type <= LIGHT_DISC);
    const struct {
        const char *name;
        bool given;
        unsigned types, needed_by;
    } keys[] = {
        {"intensity", !isnan(light->intensity), ~0u, light->node || light->ies ? 0 : ~0u},
        {"position", !isnan(light->position[0]), ~SUN, light->node ? 0 : ~SUN},
        {"direction", !isnan(light->direction[0]), ~0u,
         light->node  ? 0
         : light->ies ? ~(POINT | SPOT)
                      : ~POINT},
        {"size", !isnan(light->size[0]), RECT, RECT},
        {"radius", !isnan(light->radius), POINT | SPOT | DISC, DISC},
        {"range", !isnan(light->range), POINT | SPOT, 0},
        {"decay", !isnan(light->decay), POINT | SPOT, 0},
        {"angle", !isnan(light->angle), SUN, 0},
        {"inner_angle", !isnan(light->inner_angle), SPOT, 0},
        {"outer_angle", !isnan(light->outer_angle), SPOT, 0},
        {"spread", !isnan(light->spread), RECT | DISC, 0},
        {"ies", light->ies, POINT | SPOT, 0},
        {"cookie", light->cookie, SPOT, 0},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].given && !(keys[i].types >> type & 1))
            return fail(error, "a %s light has no '%s'", light_type_names[type], keys[i].name);
        if (!keys[i].given && keys[i].needed_by >> type & 1)
            return fail(error, "a %s light needs its '%s'", light_type_names[type], keys[i].name);
    }
    return true;
}

static bool check_light(const void *value, struct error *error)
{
    const struct job_light *light = value;
    if (light->inner_angle > light->outer_angle)
        return fail(error, "its inner_angle is wider than its outer_angle");
    if (light->mixed == CHOICE_ON && light->direct != DIRECT_ALL)
        return fail(error, "is mixed, which leaves all its direct light to the engine, so it takes no 'direct'");
    if (light->type != NONE)
        return job_light_fits(light, light->type, error);
    return light->node || fail(error, "lacks the key 'type': sun, point, spot, rect or disc");
}

static const struct job_light light_initial = {.type = NONE,
                                               .intensity = NAN,
                                               .colour = {NAN},
                                               .temperature = NAN,
                                               .bounce_scale = NAN,
                                               .position = {NAN},
                                               .direction = {NAN},
                                               .up = {NAN},
                                               .size = {NAN},
                                               .radius = NAN,
                                               .range = NAN,
                                               .decay = NAN,
                                               .angle = NAN,
                                               .inner_angle = NAN,
                                               .outer_angle = NAN,
                                               .spread = NAN};

static const struct job_key selection_keys[] = {
    {"only", VALUE_TEXTS, FIELD(struct job_selection, only), OPTIONAL},
    {"except", VALUE_TEXTS, FIELD(struct job_selection, except), OPTIONAL},
    {0},
};

static const char *const direct_names[] = {"all", "lightmaps", "none", NULL};

#define LIGHT(member) FIELD(struct job_light, member)
static const struct job_key light_keys[] = {
    {"type", VALUE_WORD, LIGHT(type), .words = light_type_names},
    {"intensity", VALUE_NUMBER, LIGHT(intensity), RANGE(0, BRIGHTEST)},
    {"color", VALUE_COLOUR, LIGHT(colour), RANGE(0, BRIGHTEST)},
    {"temperature", VALUE_NUMBER, LIGHT(temperature), RANGE(1000, 40000)},
    {"bounce_scale", VALUE_NUMBER, LIGHT(bounce_scale), RANGE(0, MAX_BOUNCE_SCALE)},
    {"position", VALUE_VECTOR, LIGHT(position), ANYWHERE},
    {"direction", VALUE_VECTOR, LIGHT(direction), ANYWHERE, .check = check_direction},
    {"up", VALUE_VECTOR, LIGHT(up), ANYWHERE, .check = check_direction},
    {"size", VALUE_VECTOR, LIGHT(size), RANGE(1e-9, FARTHEST)},
    {"radius", VALUE_NUMBER, LIGHT(radius), RANGE(0, FARTHEST)},
    {"range", VALUE_NUMBER, LIGHT(range), RANGE(0, FARTHEST)},
    {"decay", VALUE_NUMBER, LIGHT(decay), RANGE(-10, 10)},
    {"angle", VALUE_ANGLE, LIGHT(angle), RANGE(0, 180)},
    {"inner_angle", VALUE_ANGLE, LIGHT(inner_angle), RANGE(0, 90)},
    {"outer_angle", VALUE_ANGLE, LIGHT(outer_angle), RANGE(0.01, 90)},
    {"spread", VALUE_ANGLE, LIGHT(spread), RANGE(1, 180)},
    {"ies", VALUE_PATH, LIGHT(ies), OPTIONAL},
    {"cookie", VALUE_PATH, LIGHT(cookie), OPTIONAL},
    {"node", VALUE_TEXT, LIGHT(node), OPTIONAL},
    {"mixed", VALUE_CHOICE, LIGHT(mixed), OPTIONAL},
    {"shadow", VALUE_CHOICE, LIGHT(shadow), OPTIONAL},
    {"receivers", VALUE_MAP, LIGHT(links.receivers), .keys = selection_keys},
    {"blockers", VALUE_MAP, LIGHT(links.blockers), .keys = selection_keys},
    {"direct", VALUE_WORD, LIGHT(direct), .words = direct_names},
    {"group", VALUE_TEXT, LIGHT(group), .check = check_group},
    {0},
};

static bool check_box(const void *value, struct error *error)
{
    const struct job_box *box = value;
    for (int axis = 0; axis < 3; axis++)
        if (box->low[axis] > box->high[axis])
            return fail(error, "its `min` is above its `max` on the %c axis", "xyz"[axis]);
    return true;
}

static const struct job_key box_keys[] = {
    {"min", VALUE_VECTOR, FIELD(struct job_box, low), ANYWHERE, REQUIRED},
    {"max", VALUE_VECTOR, FIELD(struct job_box, high), ANYWHERE, REQUIRED},
    {0},
};

static bool check_object_rule(const void *value, struct error *error)
{
    const struct object_rule *rule = value;
    if (!object_rule_is_limited(rule))
        return rule->match || fail(error, "needs `match`, `material` or `box`, to say what it applies to");
    return (!rule->bake && !rule->lod_of)
           || fail(error,
                   "`bake` and `lod_of` are for whole nodes; with `material` or `box`, use `lightmap` and `cast`");
}

enum { SELECTOR_KEYS = 3 }; /* They come first, so that a node's own rule can skip them. */

static const struct object_rule object_initial = {.box.low = {NAN}, .priority = NAN, .texel_scale = NAN, .uvs = NONE};

#define OBJECT(member) FIELD(struct object_rule, member)
static const struct job_key object_keys[] = {
    {"match", VALUE_TEXT, OBJECT(match), OPTIONAL},
    {"material", VALUE_TEXT, OBJECT(material), OPTIONAL},
    {"box", VALUE_MAP, OBJECT(box), .keys = box_keys, .check = check_box},
    {"bake", VALUE_CHOICE, OBJECT(bake), OPTIONAL},
    {"lightmap", VALUE_CHOICE, OBJECT(lightmap), OPTIONAL},
    {"cast", VALUE_CHOICE, OBJECT(cast), OPTIONAL},
    {"shadow", VALUE_CHOICE, OBJECT(shadow), OPTIONAL},
    {"receivers", VALUE_MAP, OBJECT(links.receivers), .keys = selection_keys},
    {"blockers", VALUE_MAP, OBJECT(links.blockers), .keys = selection_keys},
    {"lod_of", VALUE_TEXT, OBJECT(lod_of), OPTIONAL},
    {"priority", VALUE_WHOLE, OBJECT(priority), RANGE(-1e6, 1e6)},
    {"texel_scale", VALUE_NUMBER, OBJECT(texel_scale), RANGE(1e-4, 1e4)},
    {"page", VALUE_TEXT, OBJECT(page), OPTIONAL},
    {"uvs", VALUE_WORD, OBJECT(uvs), UV_POLICIES},
    {0},
};

static const struct material_rule material_initial = {.box.low = {NAN},
                                                      .albedo = {NAN},
                                                      .emission = {NAN},
                                                      .alpha = NAN,
                                                      .transmission = NAN,
                                                      .bounce_scale = NAN,
                                                      .alpha_mode = NONE};

#define MATERIAL(member) FIELD(struct material_rule, member)
static const struct job_key material_keys[] = {
    {"match", VALUE_TEXT, MATERIAL(match), REQUIRED},
    {"node", VALUE_TEXT, MATERIAL(node), OPTIONAL},
    {"box", VALUE_MAP, MATERIAL(box), .keys = box_keys, .check = check_box},
    {"albedo", VALUE_COLOUR, MATERIAL(albedo), RANGE(0, 1)},
    {"emission", VALUE_COLOUR, MATERIAL(emission), RANGE(0, BRIGHTEST)},
    {"alpha_mode", VALUE_WORD, MATERIAL(alpha_mode), WORDS("opaque", "mask", "blend")},
    {"alpha", VALUE_NUMBER, MATERIAL(alpha), RANGE(0, 1)},
    {"transmission", VALUE_NUMBER, MATERIAL(transmission), RANGE(0, 1)},
    {"bounce_scale", VALUE_NUMBER, MATERIAL(bounce_scale), RANGE(0, MAX_BOUNCE_SCALE)},
    {"vertex_colors", VALUE_CHOICE, MATERIAL(vertex_colours), OPTIONAL},
    {"group", VALUE_TEXT, MATERIAL(group), .check = check_group},
    {0},
};

static const struct job_view view_initial = {.fov = PI / 3, .aspect = DEFAULT_ASPECT};

#define VIEW(member) FIELD(struct job_view, member)
static const struct job_key view_keys[] = {
    {"position", VALUE_VECTOR, VIEW(position), ANYWHERE, REQUIRED},
    {"target", VALUE_VECTOR, VIEW(target), ANYWHERE, REQUIRED},
    {"fov", VALUE_ANGLE, VIEW(fov), RANGE(0.1, 179)},
    {"aspect", VALUE_NUMBER, VIEW(aspect), RANGE(0.01, 100)},
    {0},
};

static bool check_reflection(const void *value, struct error *error)
{
    const struct job_reflection *reflection = value;
    for (int axis = 0; axis < 3; axis++) {
        double low = reflection->box.low[axis], high = reflection->box.high[axis], at = reflection->position[axis];
        if (low == high)
            return fail(error, "its `box` is flat on the %c axis", "xyz"[axis]);
        if (!isnan(reflection->position[0]) && (at < low || at > high))
            return fail(error, "its `position` is outside its `box` on the %c axis", "xyz"[axis]);
    }
    return true;
}

static const struct job_reflection reflection_initial = {.position = {NAN}};

static const struct job_key reflection_keys[] = {
    {"box", VALUE_MAP, FIELD(struct job_reflection, box), .keys = box_keys, .check = check_box, REQUIRED},
    {"position", VALUE_VECTOR, FIELD(struct job_reflection, position), ANYWHERE},
    {0},
};

bool date_read(const char *text, struct tm *date)
{
    *date = (struct tm){0};
    const char *end = strptime(text, "%Y-%m-%d", date);
    int day = date->tm_mday;
    return end && !*end && timegm(date) != -1 && date->tm_mday == day;
}

static bool check_date(const void *value, struct error *error)
{
    const char *text = *(const char *const *)value;
    return date_read(text, &(struct tm){0})
           || fail(error, "must be a year, a month and a day, as in 2027-06-21, not '%.80s'", text);
}

static bool check_physical_sky(const void *value, struct error *error)
{
    const struct job_physical_sky *sky = value;
    int given = !isnan(sky->latitude) + !isnan(sky->longitude) + (sky->date != NULL) + !isnan(sky->hour);
    return (isnan(sky->direction[0]) ? given == 4 : !given && isnan(sky->utc_offset))
           || fail(error, "needs either the sun's `direction`, or all of `latitude`, `longitude`, `date` and `hour`");
}

#define PHYSICAL(member) FIELD(struct job_physical_sky, member)
static const struct job_key physical_sky_keys[] = {
    {"direction", VALUE_VECTOR, PHYSICAL(direction), ANYWHERE, .check = check_direction},
    {"latitude", VALUE_ANGLE, PHYSICAL(latitude), RANGE(-90, 90)},
    {"longitude", VALUE_ANGLE, PHYSICAL(longitude), RANGE(-180, 180)},
    {"date", VALUE_TEXT, PHYSICAL(date), .check = check_date},
    {"hour", VALUE_HOUR, PHYSICAL(hour), RANGE(0, 24)},
    {"utc_offset", VALUE_NUMBER, PHYSICAL(utc_offset), RANGE(-14, 14)},
    {"haze", VALUE_NUMBER, PHYSICAL(haze), RANGE(0, 1)},
    {"mixed", VALUE_CHOICE, PHYSICAL(mixed), OPTIONAL},
    {0},
};

static bool check_environment(const void *value, struct error *error)
{
    const struct job_environment *environment = value;
    return !environment->image || !physical_sky_is_given(&environment->physical)
           || fail(error, "give `image` or `physical`, not both; a list of skies can have one of each");
}

static const struct job_environment environment_initial = {
    .colour = {NAN},
    .intensity = NAN,
    .rotation = NAN,
    .physical = {{NAN}, .latitude = NAN, .longitude = NAN, .hour = NAN, .utc_offset = NAN, .haze = 0.1}};

#define ENVIRONMENT(member) FIELD(struct job_environment, member)
static const struct job_key environment_keys[] = {
    {"color", VALUE_COLOUR, ENVIRONMENT(colour), RANGE(0, BRIGHTEST)},
    {"image", VALUE_PATH, ENVIRONMENT(image), OPTIONAL},
    {"intensity", VALUE_NUMBER, ENVIRONMENT(intensity), RANGE(0, BRIGHTEST)},
    {"rotation", VALUE_ANGLE, ENVIRONMENT(rotation), RANGE(-3600, 3600)},
    {"physical", VALUE_MAP, ENVIRONMENT(physical), .keys = physical_sky_keys, .check = check_physical_sky},
    {"group", VALUE_TEXT, ENVIRONMENT(group), .check = check_group},
    {0},
};

#define LIST(type, member, count, most) \
    VALUE_LIST, FIELD(type, member), .count_offset = offsetof(type, count), .high = (most)

static const struct job_key probe_keys[] = {
    {"positions", LIST(struct job_probes, points, point_count, MAX_PROBES),
     ITEM(struct job_point, VALUE_VECTOR, ANYWHERE)},
    {"spacing", VALUE_NUMBER, FIELD(struct job_probes, spacing), RANGE(1e-6, FARTHEST)},
    {0},
};

#define NAMED(type, member, count, most)                                                     \
    VALUE_NAMED, FIELD(type, member), .count_offset = offsetof(type, count), .high = (most), \
                                      .item_size = sizeof *((type *)0)->member

static const struct job_key factor_key = {"", VALUE_COLOUR, FIELD(struct group_factor, colour), RANGE(0, BRIGHTEST)};
static const struct job_key scenario_key = {"", NAMED(struct job_scenario, factors, factor_count, MAX_GROUPS),
                                            .keys = &factor_key};

const struct job job_initial = {
    .max_pages = 1,
    .lightmap_size = 2048,
    .padding = 2,
    .samples = 1024,
    .target_error = 0.01f,
    .settings = {.seed = 1, .bounces = 16, .russian_roulette = true, .shadow_samples = 1, .occlusion_distance = 1},
    .override_albedo = NAN,
    .emission_scale = NAN,
    .probes = {.spacing = NAN},
};

#define JOB(member) FIELD(struct job, member)
const struct job_key job_keys[] = {
    {"scene", VALUE_PATH, JOB(scene_path), REQUIRED},
    {"texels_per_unit", VALUE_NUMBER, JOB(texels_per_unit), RANGE(1e-6, 1e7)},
    {"max_pages", VALUE_COUNT, JOB(max_pages), RANGE(1, 4096)},
    {"lightmap_size", VALUE_COUNT, JOB(lightmap_size), RANGE(16, 16384)},
    {"padding", VALUE_COUNT, JOB(padding), RANGE(0, 64)},
    {"uvs", VALUE_WORD, JOB(uvs), UV_POLICIES},
    {"samples", VALUE_COUNT, JOB(samples), RANGE(1, MAX_SAMPLES)},
    {"target_error", VALUE_NUMBER, JOB(target_error), RANGE(0, 1)},
    {"bounces", VALUE_COUNT, JOB(settings.bounces), RANGE(0, 1024)},
    {"bounced", VALUE_WORD, JOB(bounced), WORDS("auto", "traced", "cached")},
    {"russian_roulette", VALUE_SWITCH, JOB(settings.russian_roulette), OPTIONAL},
    {"seed", VALUE_COUNT, JOB(settings.seed), RANGE(0, UINT32_MAX)},
    {"denoise", VALUE_WORD, JOB(denoise), .words = denoiser_names},
    {"shadows", VALUE_WORD, JOB(settings.semi_soft), WORDS("exact", "semi-soft")},
    {"shadow_samples", VALUE_COUNT, JOB(settings.shadow_samples), RANGE(1, 256)},
    {"occluder_cache", VALUE_CHOICE, JOB(settings.occluder_cache), OPTIONAL},
    {"layers", VALUE_WORDS, JOB(settings.layers), .words = layer_names},
    {"occlusion_distance", VALUE_NUMBER, JOB(settings.occlusion_distance), RANGE(1e-6, FARTHEST)},
    {"override_albedo", VALUE_NUMBER, JOB(override_albedo), RANGE(0, 1)},
    {"emission_scale", VALUE_NUMBER, JOB(emission_scale), RANGE(0, BRIGHTEST)},
    {"environment", LIST(struct job, environments, environment_count, MAX_GROUPS), .may_be_one = true,
     .initial = &environment_initial,
     ITEM(struct job_environment, VALUE_MAP, .keys = environment_keys, .check = check_environment)},
    {"scenarios", NAMED(struct job, scenarios, scenario_count, 1024), .keys = &scenario_key},
    {"probes", VALUE_MAP, JOB(probes), .keys = probe_keys, .auto_offset = offsetof(struct job_probes, automatic),
     .check = check_probes},
    {"lights", LIST(struct job, lights, light_count, MAX_LIGHTS), .initial = &light_initial,
     ITEM(struct job_light, VALUE_MAP, .keys = light_keys, .check = check_light)},
    {"objects", LIST(struct job, objects, object_count, 65536), .initial = &object_initial,
     ITEM(struct object_rule, VALUE_MAP, .check = check_object_rule, .keys = object_keys)},
    {"materials", LIST(struct job, materials, material_count, 65536), .initial = &material_initial,
     ITEM(struct material_rule, VALUE_MAP, .keys = material_keys)},
    {"reflections", LIST(struct job, reflections, reflection_count, 1024), .initial = &reflection_initial,
     ITEM(struct job_reflection, VALUE_MAP, .keys = reflection_keys, .check = check_reflection)},
    {"views", LIST(struct job, views, view_count, 1024), .initial = &view_initial,
     ITEM(struct job_view, VALUE_MAP, .keys = view_keys, .check = check_view)},
    {"warnings", LIST(struct job, warnings, warning_count, 65536), ITEM(const char *, VALUE_TEXT, OPTIONAL)},
    {0},
};

struct job_light job_light_default(void)
{
    return light_initial;
}

struct object_rule object_rule_default(void)
{
    return object_initial;
}

struct material_rule material_rule_default(void)
{
    return material_initial;
}

bool object_rule_read(const json_t *extras, const char *source, struct object_rule *rule, struct error *error)
{
    struct key_reader reader = {.source = source, .error = error};
    json_t *checked;
    *rule = object_initial;
    bool read = keys_read(&reader, object_keys + SELECTOR_KEYS, extras, rule, &checked);
    json_decref(checked);
    return read;
}
