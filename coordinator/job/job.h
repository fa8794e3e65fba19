/* A job describes a bake: its scene, lights and settings. It is read from YAML and checked, and has every default
 * filled in. */
#pragma once

#include <jansson.h>
#include <time.h>

#include "common/finish/denoiser.h"
#include "common/log.h"
#include "coordinator/job/patterns.h"
#include "kernels/ray.h"
#include "kernels/scene.h"

/* These limits are far beyond any real scene or lamp, and low enough that their squares fit in floats. */
#define FARTHEST 1e9
#define BRIGHTEST 1e15
#define MAX_BOUNCE_SCALE 100

enum { MAX_LIGHTS = 1 << 20, MAX_PROBES = 1 << 20, MAX_SAMPLES = 1 << 24 };
enum { MAX_GROUPS = 256, LONGEST_NAME = 64 /* bytes, of a group or a scenario */ };

#define BASE_GROUP "base"

enum uv_policy { UVS_AUTO, UVS_KEEP, UVS_GENERATE };
enum bounced_light { BOUNCED_AUTO, BOUNCED_TRACED, BOUNCED_CACHED };
enum alpha_mode { ALPHA_OPAQUE, ALPHA_MASK, ALPHA_BLEND };

/* The names that a job uses, in the order of enum denoiser, of enum layer's bits and of enum light_type. Each list ends
 * with NULL. */
extern const char *const denoiser_names[], *const layer_names[], *const light_type_names[];

#define DEFAULT_ASPECT (16.0f / 9)

/* A camera in the space of the scene's file. */
struct job_view {
    double position[3], target[3];
    float fov; /* vertical, radians */
    float aspect;
};

/* In the structs that follow, what was not given is NULL, NONE, CHOICE_AUTO, or NaN in its first component.
 * Angles are in radians. Texts and paths live as long as the job. */

/* A clear sky with its sun. It has either a direction, or a place and a time. */
struct job_physical_sky {
    double direction[3]; /* the way the sun's light travels */
    double latitude, longitude;
    const char *date;
    double hour, utc_offset; /* in hours */
    double haze;
    enum choice mixed;
};

static inline bool physical_sky_is_given(const struct job_physical_sky *sky)
{
    return !isnan(sky->direction[0]) || sky->date;
}

struct job_environment {
    double colour[3], intensity, rotation;
    const char *image;
    struct job_physical_sky physical;
    const char *group;
};

/* Some of the scene's nodes. Each field is a pattern or a list of patterns. */
struct job_selection {
    const json_t *only, *except;
};

static inline bool job_selection_is_given(const struct job_selection *selection)
{
    return selection->only || selection->except;
}

/* The objects that a lamp or an emissive object shines on, and those that block its light. */
struct job_links {
    struct job_selection receivers, blockers;
};

enum direct_light { DIRECT_ALL, DIRECT_LIGHTMAPS, DIRECT_NONE };

struct job_light {
    uint32_t type; /* an enum light_type */
    double intensity, colour[3], temperature, bounce_scale;
    double position[3], direction[3], up[3];
    double size[2], radius, range, decay, angle, inner_angle, outer_angle, spread;
    const char *ies, *cookie;
    const char *node, *group;
    enum choice mixed, shadow;
    struct job_links links;
    uint32_t direct; /* an enum direct_light */
};

/* In the space of the scene's file. */
struct job_box {
    double low[3], high[3];
};

struct object_rule {
    const char *match, *material; /* patterns for nodes and for materials */
    struct job_box box;
    const char *page;
    enum choice bake, lightmap, cast, shadow;
    struct job_links links; /* of its emission */
    const char *lod_of;
    double priority, texel_scale;
    uint32_t uvs; /* an enum uv_policy */
};

struct material_rule {
    const char *match, *node; /* patterns for materials and for nodes */
    struct job_box box;
    double albedo[3], emission[3], alpha, transmission, bounce_scale;
    uint32_t alpha_mode; /* an enum alpha_mode */
    enum choice vertex_colours;
    const char *group;
};

static inline bool job_box_is_given(const struct job_box *box)
{
    return !isnan(box->low[0]);
}

/* Whether a rule may apply to only a part of a node's mesh, or to only some uses of a material. */
static inline bool object_rule_is_limited(const struct object_rule *rule)
{
    return rule->material || job_box_is_given(&rule->box);
}

static inline bool material_rule_is_limited(const struct material_rule *rule)
{
    return rule->node || job_box_is_given(&rule->box);
}

struct job_point {
    double position[3];
};

struct job_probes {
    struct job_point *points;
    size_t point_count;
    double spacing;
    bool automatic; /* `probes: auto` */
};

struct job_reflection {
    struct job_box box;
    double position[3];
};

/* What a scenario multiplies one group's light by. */
struct group_factor {
    const char *group;
    double colour[3];
};

struct job_scenario {
    const char *name;
    struct group_factor *factors;
    size_t factor_count;
};

struct job {
    char *path; /* of the job file, or of a bare scene */
    /* The keys that were given, after --set and checking, with paths as they were written. Archives keep this. */
    json_t *tree;
    /* Each file that the job names, once, relative to the working directory. Every path below points to one of
     * these. */
    char **files;
    size_t file_count;
    char *scene_path;
    bool is_converted;     /* It was made from a .blend file, and its scene is a file of ours in the user's cache. */
    const char **warnings; /* from the program that wrote the job */
    size_t warning_count;

    double texels_per_unit; /* 0 means the density that fills max_pages. */
    uint32_t max_pages, lightmap_size, padding;
    enum uv_policy uvs;

    uint32_t samples;
    float target_error;
    enum denoiser denoise;
    enum bounced_light bounced;
    struct settings settings;

    double override_albedo, emission_scale; /* NaN if not given */
    struct job_probes probes;

    struct job_view *views;
    struct job_light *lights;
    struct object_rule *objects;
    struct material_rule *materials;
    struct job_environment *environments;
    struct job_scenario *scenarios;
    size_t view_count, light_count, object_count, material_count, environment_count, scenario_count;
    struct job_reflection *reflections;
    size_t reflection_count;
    const char **groups; /* BASE_GROUP, and then the others that the job names, sorted */
    size_t group_count;
    struct patterns material_patterns; /* the `match` of each of `materials` */
};

/* Reads a job file, or converts a .blend file, or takes a bare scene with default settings. Each override is
 * "KEY=VALUE". */
bool job_load(const char *path, const char *const *overrides, size_t override_count, struct job *job,
              struct error *error);

/* Rebuilds the job that had this `tree` and `path`. It opens no file, and the caller keeps its reference to the
 * tree. */
bool job_from_tree(json_t *tree, const char *path, struct job *job, struct error *error);

/* Makes a job that does not name `probes` the one with `probes: auto`. */
void job_add_automatic_probes(struct job *job);
void job_free(struct job *job);

/* These return a light and rules in which nothing is given. */
struct job_light job_light_default(void);
struct object_rule object_rule_default(void);
struct material_rule material_rule_default(void);

/* Copies `given` over `numbers`, unless its first component is NaN. */
void numbers_overlay(double *numbers, const double *given, size_t count);

/* Copies each selection that is given over that of `links`. */
void job_links_overlay(struct job_links *links, const struct job_links *given);

/* Reads a node's `extras.lightfarm`, whose strings the rule borrows. Messages begin with `source`. */
bool object_rule_read(const json_t *extras, const char *source, struct object_rule *rule, struct error *error);

/* Reads a date such as 2027-06-21, and returns whether there is such a day. */
bool date_read(const char *text, struct tm *date);

/* Fails if the light has a key that does not apply to this type, or lacks one that the type needs. */
bool job_light_fits(const struct job_light *light, enum light_type type, struct error *error);
