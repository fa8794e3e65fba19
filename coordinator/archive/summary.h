/* The summary of an archive: the figures that its header holds and that `info` shows. */
#pragma once

#include "common/stage_clock.h"
#include "common/version.h"
#include "coordinator/archive/contents.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/schedule/progress.h"

enum { ARCHIVE_FORMAT = 1, DIGEST_SIZE = 33 };

struct summary {
    uint32_t format_version;
    char lightfarm_version[32];
    char build[BUILD_NAME_SIZE]; /* the build_name of the program that wrote it, or empty */
    char digest[DIGEST_SIZE];
    char denoiser[16]; /* the one that ran; empty where the archive holds sums alone */
    uint8_t complete;

    uint64_t triangles, lights; /* of the scene as its file has it */
    uint64_t baked_lights;
    double area, texels_per_unit;
    uint32_t texels, probes;
    uint32_t groups;       /* with the base group */
    uint64_t group_texels; /* added up over them */
    uint32_t layers;       /* of enum layer */

    uint32_t samples; /* that the job asks for */
    double target_error;
    uint32_t least_samples, most_samples; /* among the groups' texels, as the means are */
    double mean_samples, mean_error;

    uint64_t paths;
    struct ray_counts rays;
    uint64_t latest_rays;
    double prepare_seconds, trace_seconds, finish_seconds;
    double stage_seconds[TIMED_STAGE_COUNT]; /* on rank 0; NaN in an archive that has none */
    struct identity identity;
    uint64_t light_files; /* by light_files_hash */

    /* These are owned, and only an archive that is read has them: */
    char *job_path;
    json_t *job_tree;
    struct page *pages;
    struct worker_report *workers;
    size_t page_count, worker_count;
    struct warnings warnings;
};

/* Fills in everything but the denoiser and the times. */
struct summary summary_of(const struct archive_contents *contents, const struct progress *progress);

/* The hash of the texels' and the probes' sums that `info` shows. */
void sums_digest(const struct progress *progress, size_t part_count, char digest[DIGEST_SIZE]);

/* Sets the times of preparing, tracing, finishing and each stage, up to now. */
void summary_set_seconds(struct summary *summary, const struct timing *timing);

/* Returns the share of all pages that texels cover. */
double summary_occupancy(const struct summary *summary);

/* What `info --json` prints. */
json_t *summary_json(const struct summary *summary);
void summary_free(struct summary *summary);
