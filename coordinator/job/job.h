/* A job: what the light is. Read from YAML, checked, and with every default filled in. */
#pragma once

#include <jansson.h>

#include "common/log.h"
#include "kernels/ray.h"
#include "kernels/scene.h"

enum uv_policy { UVS_AUTO, UVS_KEEP, UVS_GENERATE };
enum denoiser { DENOISE_AUTO, DENOISE_OIDN, DENOISE_FILTER, DENOISE_OFF };

/* A camera in the space of the scene's file. */
struct job_view {
    double position[3], target[3];
    float fov; /* vertical, radians */
    float aspect;
};

struct job {
    char *path;   /* of the job file, or of a bare scene */
    json_t *tree; /* the keys that were given, after --set, checked; the archive keeps it */
    char *scene_path;

    double texels_per_unit; /* 0: what fills max_pages */
    uint32_t max_pages, lightmap_size, padding;
    enum uv_policy uvs;

    uint32_t samples;
    float target_error;
    enum denoiser denoise;
    struct settings settings;

    struct job_view *views;
    size_t view_count;
};

/* Reads a job file, or takes a bare scene with default settings. Each override is "KEY=VALUE". */
bool job_load(const char *path, const char *const *overrides, size_t override_count, struct job *job,
              struct error *error);

/* The job that had this `tree` and `path`. Opens no file, and keeps a reference to the tree. */
bool job_from_tree(json_t *tree, const char *path, struct job *job, struct error *error);
void job_free(struct job *job);
