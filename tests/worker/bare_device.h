/* Drives the first OpenCL device with no worker or thread in between, so that a test can see and change how it is set
 * up. All lasts until the test ends, and any failure ends it. */
#pragma once

#include "tests/worker/harness.h"
#include "worker/opencl/submitter.h"

/* A GPU's kernels are specialised for the scene's features. Those of other devices are general. */
enum program_kind { GENERAL_PROGRAM, SPECIALISED_PROGRAM };

struct bare_device {
    struct worker_context context;
    struct submitter *submitter;
};

struct bare_answer {
    const vec4 *sums;   /* BASIC_TERMS for each texel */
    uint64_t tail_rays; /* of the bounces that only the tail kernel can have traced */
};

/* Loads the rig's scene, which must have no layers, and its layout. */
struct bare_device *bare_device_load(const struct rig *rig, enum program_kind kind);

/* Traces the first `samples` of every texel, on the device's first stream. */
struct bare_answer bare_device_trace(struct bare_device *device, const struct rig *rig, uint32_t samples);
