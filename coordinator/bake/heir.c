#include "coordinator/bake/heir.h"

#include <string.h>

#include "coordinator/bake/identity.h"
#include "kernels/material.h"

/* Cookies are kept with the surfaces' images. */
static bool has_cookies(const struct job *job)
{
    for (size_t i = 0; i < job->light_count; i++)
        if (job->lights[i].cookie)
            return true;
    return false;
}

static bool surfaces_hold(const struct job *job, const struct job *earlier)
{
    static const char *const harmless[] = {"lights", "environment", "samples", "target_error", "denoise", "views"};
    json_t *now = json_copy(job->tree), *before = json_copy(earlier->tree);
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        json_object_del(now, harmless[i]);
        json_object_del(before, harmless[i]);
    }
    bool same = json_equal(now, before);
    json_decref(now);
    json_decref(before);
    return same && !has_cookies(job) && !has_cookies(earlier);
}

/* What is borrowed is the scene as it was read, before any sides were applied. */
#define AS_READ(bake) ((bake)->original ? (bake)->original : (bake))

static void borrow_surfaces(struct bake *heir, const struct bake *earlier)
{
    heir->borrowing = BORROWS_SURFACES;
#define BORROW_ARRAY(type, name, count) \
    heir->scene.name = earlier->scene.name, heir->scene.count = earlier->scene.count;
    SURFACE_ARRAYS(BORROW_ARRAY)
    heir->scene.settings = earlier->scene.settings;
    heir->scene.settings.guide_scale = 0;
    heir->album.print_count = earlier->album.print_count;
    heir->album.prints = duplicate(earlier->album.prints, earlier->album.print_count, sizeof *heir->album.prints);
}

void heir_borrow(struct bake *heir, const struct bake *earlier, bool unchanged)
{
    heir->album = (struct album){.earlier = &AS_READ(earlier)->album, .earlier_scene = &AS_READ(earlier)->scene};
    if (!unchanged || strcmp(heir->job.scene_path, earlier->job.scene_path) != 0)
        return;
    heir->borrowing = BORROWS_DOCUMENT;
    heir->document = AS_READ(earlier)->document;
    heir->document_warnings = warnings_copy(&earlier->document_warnings);
    if (!surfaces_hold(&heir->job, &earlier->job))
        return;
    borrow_surfaces(heir, AS_READ(earlier));
    heir->surface_warnings = warnings_copy(&earlier->surface_warnings);
}

/* Of a material, the unwrap and the survey ask only whether it is solid. */
bool heir_keeps_layout(const struct bake *heir, const struct bake *earlier)
{
    if (earlier->resumed)
        return identity_equal(&heir->identity, &earlier->identity);
    if (heir->identity.layout != earlier->identity.layout || !sides_equal(&heir->sides, &earlier->sides))
        return false;
    for (uint32_t i = 0; i < heir->scene.surface_count; i++) {
        struct surface now = heir->scene.surfaces[i], before = earlier->scene.surfaces[i];
        if (now.flags != before.flags || now.group != before.group || now.passed_group != before.passed_group
            || material_is_opaque(&heir->scene.materials[now.material])
                   != material_is_opaque(&earlier->scene.materials[before.material]))
            return false;
    }
    return true;
}

#define MOVE(member) (heir->member = earlier->member, earlier->member = (struct bake){0}.member)
#define MOVE_ARRAY(type, name, count) MOVE(scene.name), MOVE(scene.count);

void heir_succeed(struct bake *heir, struct bake *earlier, bool inherits)
{
    AS_READ(earlier)->borrowing = AS_READ(heir)->borrowing;
    AS_READ(heir)->borrowing = BORROWS_NOTHING;
    if (!inherits)
        return;
    MOVE(resumed);
    MOVE(atlas);
    MOVE(layout);
    MOVE(places);
    MOVE(layout_warnings);
    if (heir->identity.probes == earlier->identity.probes) {
        MOVE(survey);
        MOVE(sight); /* A cut-out may have changed, but the sight decides only the order of the work. */
    }
    if (identity_equal(&heir->identity, &earlier->identity)) {
        GUIDE_ARRAYS(MOVE_ARRAY)
        MOVE(scene.settings.guide_scale);
        MOVE(progress);
    }
}
