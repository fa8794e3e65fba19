#include "coordinator/import/flat/cards.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/sheets.h"
#include "kernels/surface.h"

/* Cosines between a corner's normal and its face's. Smoothing over a box's corner leaves 0.58. */
#define IN_PLANE_COSINE 0.05f /* At or below this, the normal lies in the face's plane or behind it. */
#define LEANING_COSINE 0.5f   /* A mean over a triangle's corners this low needs more than one bad normal. */

#define MIN_AREA_FRACTION 0.3 /* of the area must have such normals, so that a few bad ones make no card */
/* The boundary's length squared over the area. It is 16 for a square, and 3.2 for a box with no lid. */
#define MIN_OPENNESS 8
#define MIN_FLATNESS 0.8

/* Sums over the triangles of a sheet, which is a connected piece of surface. All but the boundary's length are
 * weighted by area. */
struct sheet_sums {
    double area, rim_length;
    double in_plane_area, leaning_cut_out_area;
    double cosine;   /* between the corners' normals and the face's */
    double flatness; /* the cosine between the face's plane and that of the sheet's first */
    vec3 first_face;
    bool card;
};

/* The cosines between a triangle's face normal and its corners' normals. A corner with no normal counts as 1. */
struct cosines {
    float min, mean;
};

static struct cosines cosines_of(const struct scene *scene, struct triangle triangle, vec3 face)
{
    struct cosines cosines = {1, 0};
    for (int i = 0; i < 3; i++) {
        vec3 normal = scene->normals[triangle.corners[i]];
        float cosine = dot3(normal, normal) > 0 && dot3(face, face) > 0 ? dot3(normal, face) : 1;
        cosines = (struct cosines){lesser(cosine, cosines.min), cosines.mean + cosine / 3};
    }
    return cosines;
}

static void add_triangle(const struct scene *scene, struct triangle triangle, struct sheet_sums *sheet)
{
    vec3 doubled = face_vector(triangle_corners(scene, triangle)), face = normalised(doubled);
    double area = length3(doubled) / 2;
    struct cosines cosines = cosines_of(scene, triangle, face);
    bool cut_out =
        scene->materials[scene->surfaces[triangle.surface].material].flags & (MATERIAL_MASK | MATERIAL_BLEND);
    bool leans = cosines.mean <= LEANING_COSINE;
    if (!(sheet->area > 0))
        sheet->first_face = face;
    sheet->area += area;
    sheet->in_plane_area += leans && cosines.min <= IN_PLANE_COSINE ? area : 0;
    sheet->leaning_cut_out_area += leans && cut_out ? area : 0;
    sheet->cosine += area * cosines.mean;
    sheet->flatness += area * fabsf(dot3(face, sheet->first_face));
}

static bool is_open(const struct sheet_sums *sheet)
{
    return sheet->area > 0 && sheet->rim_length * sheet->rim_length >= MIN_OPENNESS * sheet->area;
}

static bool is_flat(const struct sheet_sums *sheet)
{
    return sheet->flatness >= MIN_FLATNESS * sheet->area;
}

/* The limit is looser for a bent sheet, since smoothing turns its normals further from straight back. */
static bool is_reversed(const struct sheet_sums *sheet)
{
    return sheet->cosine < (is_flat(sheet) ? -0.9 : -0.5) * sheet->area;
}

static bool looks_like_card(const struct sheet_sums *sheet)
{
    double turned_area = fmax(sheet->in_plane_area, is_flat(sheet) ? sheet->leaning_cut_out_area : 0);
    return is_open(sheet) && !is_reversed(sheet) && turned_area >= MIN_AREA_FRACTION * sheet->area;
}

/* The triangles of one object. Those of each of its surfaces are consecutive. */
struct card_object {
    struct scene *scene;
    const struct triangle *triangles;
    uint32_t count;
    const uint32_t *sheet_of; /* for each triangle, its sheet */
    struct sheet_sums *sheets;
};

/* In a bush whose normals point away from its centre, some cards happen to face along or against their normals. So
 * if much of a surface is cards, all its flat, open sheets count as cards. Returns the first triangle of the next
 * surface. */
static uint32_t extend_over_surface(const struct card_object *object, uint32_t first)
{
    double area = 0, card_area = 0;
    uint32_t end = first;
    for (; end < object->count && object->triangles[end].surface == object->triangles[first].surface; end++) {
        double own = length3(face_vector(triangle_corners(object->scene, object->triangles[end])));
        area += own;
        card_area += looks_like_card(&object->sheets[object->sheet_of[end]]) ? own : 0;
    }
    for (uint32_t i = first; i < end; i++) {
        struct sheet_sums *sheet = &object->sheets[object->sheet_of[i]];
        sheet->card |=
            looks_like_card(sheet) || (card_area >= MIN_AREA_FRACTION * area && is_open(sheet) && is_flat(sheet));
    }
    return end;
}

/* Triangles share corners, so each change must be idempotent. A normal that points exactly backwards is left alone,
 * because shading uses the face's normal for it anyway. */
static void mark_triangle(struct scene *scene, struct triangle triangle, const struct sheet_sums *sheet)
{
    vec3 face = normalised(face_vector(triangle_corners(scene, triangle)));
    bool turned = is_reversed(sheet) && cosines_of(scene, triangle, face).mean > -0.9999f;
    for (int i = 0; i < 3; i++) {
        vec3 *normal = &scene->normals[triangle.corners[i]];
        if (sheet->card && !is_card_normal(*normal))
            *normal = scaled(*normal, CARD_NORMAL_LENGTH);
        else if (!sheet->card && turned && dot3(*normal, face) < 0)
            *normal = scaled(*normal, -1);
    }
}

static void mark_object(struct scene *scene, const struct triangle *triangles, uint32_t count)
{
    struct sheet_sums whole = {0};
    for (uint32_t i = 0; i < count; i++)
        add_triangle(scene, triangles[i], &whole);
    if (!(whole.in_plane_area + whole.leaning_cut_out_area > 0))
        return;

    struct sheets found = sheets_find(scene, triangles, count);
    struct card_object object = {scene, triangles, count, found.of_triangle,
                                 allocate(found.count, sizeof(struct sheet_sums))};
    for (uint32_t i = 0; i < count; i++) {
        add_triangle(scene, triangles[i], &object.sheets[found.of_triangle[i]]);
        object.sheets[found.of_triangle[i]].rim_length += found.rim_lengths[i];
    }
    for (uint32_t first = 0; first < count;)
        first = extend_over_surface(&object, first);
    for (uint32_t i = 0; i < count; i++)
        mark_triangle(scene, triangles[i], &object.sheets[found.of_triangle[i]]);
    free(object.sheets);
    sheets_free(&found);
}

struct card_search {
    const struct model *model;
    struct scene *scene;
};

/* Each object is handled whole by the range that has its first instance, since one sheet may span several
 * materials. */
static void mark_objects(void *context, size_t first, size_t end)
{
    const struct card_search *search = context;
    const struct model *model = search->model;
    const struct instance *instances = model->instances;
    for (size_t i = first; i < end; i++) {
        if (i && instances[i].node == instances[i - 1].node)
            continue;
        uint32_t count = 0;
        for (size_t k = i; k < model->instance_count && instances[k].node == instances[i].node; k++)
            count += instances[k].triangle_count;
        mark_object(search->scene, search->scene->triangles + instances[i].first_triangle, count);
    }
}

void cards_mark(const struct model *model, struct scene *scene)
{
    parallel_for(model->instance_count, 1, mark_objects, &(struct card_search){model, scene});
}
