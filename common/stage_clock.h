/* The wall-clock time that this process has spent in each stage of a bake, and which stages are running now. Stages
 * overlap, so their times add up to more than the bake's. Any thread may call these functions. */
#pragma once

#include <stdbool.h>

/* Each has its name in the archive and in `info --json`, and the words that tell a waiting user about it. */
#define TIMED_STAGES(X)                                                 \
    X(TIMED_DEVICE, "device", "opening the device")                     \
    X(TIMED_IMPORT, "import", "reading the scene")                      \
    X(TIMED_SIDES, "sides", "finding visible sides")                    \
    X(TIMED_BVH, "bvh", "building the BVH")                             \
    X(TIMED_KERNELS, "kernels", "compiling the OpenCL kernels")         \
    X(TIMED_GUIDE, "guide", "training the guide")                       \
    X(TIMED_OCCLUDERS, "occluders", "building the survey's BVH")        \
    X(TIMED_WALLS, "walls", "finding thin walls")                       \
    X(TIMED_CHARTS, "charts", "unwrapping")                             \
    X(TIMED_HIDDEN, "hidden", "finding hidden faces")                   \
    X(TIMED_PACK, "pack", "packing charts")                             \
    X(TIMED_LAYOUT, "layout", "numbering texels")                       \
    X(TIMED_DIAGNOSE, "diagnose", "looking for faults")                 \
    X(TIMED_SEAMS, "seams", "finding seams")                            \
    X(TIMED_SURVEY, "survey", "surveying texels")                       \
    X(TIMED_REACH, "reach", "finding where each group's light reaches") \
    X(TIMED_CHANGES, "changes", "finding what the edit changed")        \
    X(TIMED_DENOISE, "denoise", "denoising")                            \
    X(TIMED_FILL, "fill", "filling texels and fixing leaks")            \
    X(TIMED_STITCH, "stitch", "stitching seams")                        \
    X(TIMED_SAVE, "save", "saving")

#define TIMED_STAGE_VALUE(value, name, words) value,
enum timed_stage { TIMED_STAGES(TIMED_STAGE_VALUE) TIMED_STAGE_COUNT, UNTIMED = TIMED_STAGE_COUNT };

extern const char *const timed_stage_names[TIMED_STAGE_COUNT];

/* A stage may be started again while it runs. Its clock stops with the last stop. */
void stage_clock_start(enum timed_stage stage);
void stage_clock_stop(enum timed_stage stage);

/* Runs a statement, which must not return or jump, on a stage's clock. */
#define TIMED(stage, ...)         \
    do {                          \
        stage_clock_start(stage); \
        __VA_ARGS__;              \
        stage_clock_stop(stage);  \
    } while (0)

/* Says what share of a running stage is done, from 0 to 1. */
void stage_clock_set_progress(enum timed_stage stage, double share);

/* What the user is waiting for. */
struct stage_activity {
    const char *words; /* NULL if no stage is running */
    double progress;   /* from 0 to 1, or negative if it is not known */
};

/* Describes the running stage that comes last in TIMED_STAGES, but for saving, which runs beside others. */
struct stage_activity stage_clock_activity(void);

/* Gives each stage's seconds since the process began, or since the last reset. */
void stage_clock_read(double seconds[TIMED_STAGE_COUNT]);
void stage_clock_reset(void);
