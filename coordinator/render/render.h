/* Renders the scene as its lightmaps light it. No light transport is computed. */
#pragma once

#include "coordinator/export/primary_rays.h"

enum { LONGEST_PICTURE_SIDE = 16384 };

/* A zeroed one, with the paths, is the default picture. */
struct render_options {
    const char *output;     /* -o: .png or .jpg, or .exr for linear nits */
    const char *archive;    /* where the bake was read from, which is never overwritten */
    uint32_t view;          /* --view: counts from 0 over the job's views, then the scene's cameras */
    struct job_view camera; /* --camera: takes the view's place unless its fov is 0 */
    uint32_t width, height; /* --size; 0: 1280 wide, in the view's proportions */
    float exposure;         /* --exposure: a factor, EXPOSURE_AUTO, or 0: automatic, but 1 for an .exr */
    enum render_mode mode;  /* --mode */
};

/* Reads the job, model, flat surfaces, layout and lightmaps; scene.lights for mixed lamps; and the sky. */
bool render_bake(const struct baked_scene *baked, const struct render_options *options, struct error *error);
