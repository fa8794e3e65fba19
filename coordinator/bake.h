/* All that belongs to one bake, stage by stage. A zeroed one is empty. */
#pragma once

#include "common/lease.h"
#include "coordinator/atlas/atlas.h"
#include "coordinator/finish/finish.h"
#include "coordinator/import/flat/album.h"
#include "coordinator/import/sides.h"
#include "coordinator/schedule/sight.h"

struct worker_report {
    int rank;
    char host[64], backend[16], device[128];
    uint64_t paths; /* that were kept */
};

/* What tracing has found so far. */
struct progress {
    struct sums texels, probes;
    float bright_path; /* what a rare path may bring, as brightness in lux, from the pilot; negative until then */
    uint64_t paths;    /* over all runs */
    struct ray_counts rays;
    bool complete;

    struct worker_report *workers; /* of the latest run; owned */
    size_t worker_count;
};

/* Hashes of all that decides the sums. Bakes that agree in every one may be mixed. */
#define IDENTITY_PARTS(X) X(geometry) X(layout) X(materials) X(lights) X(environment) X(probes) X(settings)

struct identity {
#define IDENTITY_FIELD(name) uint64_t name;
    IDENTITY_PARTS(IDENTITY_FIELD)
#undef IDENTITY_FIELD
    uint64_t sides; /* which primitives are double-sided; 0 in an archive of release 1.0.0, which lit fronts alone */
};

struct texel_place {
    uint32_t page;
    uint16_t x, y;
};

/* When the latest run began, and its tracing began and ended, by clock_seconds; 0 until then. */
struct timing {
    double start, trace_start, trace_end;
};

/* How much of its import a bake only borrows from another. Each takes in the one before. */
enum borrowing { BORROWS_NOTHING, BORROWS_DOCUMENT, BORROWS_SURFACES };

struct bake {
    struct job job;
    struct document document;
    struct model model;
    struct scene scene;
    struct sides sides; /* already applied to the document, the model and the scene */
    struct atlas atlas;
    struct layout layout;
    struct survey survey;
    struct sight sight;
    struct progress progress;
    struct lightmaps lightmaps;
    struct warnings warnings;

    bool resumed;          /* its atlas and survey are an archive's, which another release may have made otherwise */
    struct bake *original; /* owned: the document and the scene before the sides were applied, if those are kept */
    enum borrowing borrowing;
    struct album album;
    struct warnings document_warnings, surface_warnings; /* among `warnings` too, and here for a borrower to repeat */
    struct warnings layout_warnings; /* of the unwrap and the survey, which a resumed bake does not repeat */
    struct texel_place *places;      /* one a texel; owned */
    struct identity identity;
    struct timing timing;
};

/* From the atlas to the layout and the texels' places. */
bool bake_lay_out(struct bake *bake, struct error *error);

/* From the sums to the lightmaps. */
bool bake_finish(struct bake *bake, struct error *error);

void bake_drop_original(struct bake *bake);
void progress_free(struct progress *progress);
void bake_free(struct bake *bake);
