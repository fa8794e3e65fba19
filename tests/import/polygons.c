/* The faces of OBJ, FBX and PLY: their triangles, normals and vertices. */
#include <string.h>

#include "coordinator/import/foreign/polygon.h"
#include "kernels/material.h"
#include "tests/import/imported.h"

struct outline {
    const char *name;
    double area;
    const char *corners; /* x and y as digits */
};

static const struct outline outlines[] = {
    {"L", 3, "00 20 21 11 12 02"},
    {"U", 5, "00 30 32 22 21 11 12 02"},
    {"cross", 5, "10 20 21 31 32 22 23 13 12 02 01 11"},
    {"dart", 4, "00 42 04 22"},
    {"stairs with collinear corners", 6, "00 10 20 30 31 21 22 12 13 03 02 01"},
    {"L with repeated corners", 3, "00 00 20 21 11 11 11 12 02 00"},
    {"spike", 4, "00 20 21 41 21 22 02"},
    {"keyhole", 8, "00 30 33 03 00 11 12 22 21 11"},
    {"two keyholes in a row", 13, "00 50 53 03 00 11 12 22 32 42 41 31 32 22 21 11"},
    {"keyhole with a bent bridge", 24, "00 50 55 05 00 12 33 34 44 43 33 12"},
    {"squares that touch", 2, "00 10 11 21 22 12 11 01"},
    {"spiral", 17, "00 50 55 05 02 32 33 13 14 44 41 01"},
};

/* Each is flat, upright or tilted, near the origin or far from it; the last is warped too. */
enum { PLANES = 6 };
static const vec3 normals[PLANES] = {{0, 1, 0},        {0, -1, 0},           {1, 0, 0},
                                     {0.6f, 0, -0.8f}, {0.48f, 0.6f, 0.64f}, {0, 0.6f, 0.8f}};

static size_t place_outline(const struct outline *outline, size_t start, int plane, vec3 *places)
{
    size_t count = (strlen(outline->corners) + 1) / 3;
    for (size_t i = 0; i < count; i++) {
        const char *digits = outline->corners + 3 * ((i + start) % count);
        vec3 place = {digits[0] - '0', digits[1] - '0', 0};
        place.z = plane == PLANES - 1 ? 0.002f * place.x * place.y : 0;
        places[i] = plus(from_frame(frame_about(normals[plane]), place), splat(plane == 3 ? 100 : 0));
    }
    return count;
}

static const char *write_polygon(const char *format, const vec3 *places, size_t count)
{
    const char *vertices = "", *corners = "";
    bool obj = strcmp(format, "obj") == 0, fbx = strcmp(format, "fbx") == 0;
    for (int i = 0; i < (int)count; i++) {
        vec3 at = scaled(places[i], fbx ? 100 : 1);
        const char *comma = fbx && i ? "," : "";
        vertices = test_text(fbx ? "%s%s%.9g,%.9g,%.9g" : "%s%s%.9g %.9g %.9g\n", vertices, obj ? "v " : comma, at.x,
                             at.y, at.z);
        corners = test_text("%s%s%d", corners, fbx ? comma : " ", fbx && i + 1 == (int)count ? ~i : i + obj);
    }
    const char *name = test_text("face.%s", format);
    if (obj)
        test_write(name, test_text("%sf%s\n", vertices, corners));
    else if (fbx)
        test_write(name,
                   fbx_with_mesh("", test_text("Vertices: *%zu {\na: %s\n}\nPolygonVertexIndex: *%zu {\na: %s\n}\n",
                                               3 * count, vertices, count, corners)));
    else
        test_write(name, test_text("ply\nformat ascii 1.0\nelement vertex %zu\nproperty float x\nproperty float y\n"
                                   "property float z\nelement face 1\nproperty list uchar int vertex_indices\n"
                                   "end_header\n%s%zu%s\n",
                                   count, vertices, count, corners));
    return name;
}

/* Triangles that cover a notch or a hole add to the area, since others must then cover it backwards. */
TEST(import, polygons_of_any_shape_are_covered_once_in_each_format)
{
    static const char *const formats[] = {"obj", "ply", "fbx"};
    for (size_t i = 0; i < COUNT_OF(outlines) * COUNT_OF(formats) * 2; i++) {
        const struct outline *outline = &outlines[i % COUNT_OF(outlines)];
        vec3 places[32];
        size_t round = i / COUNT_OF(outlines), count = place_outline(outline, round, round % PLANES, places);
        const struct imported *it = import_file(write_polygon(formats[round % 3], places, count), "");
        CHECK_THAT(fabs(it->model.area - outline->area) < 0.01, "%s in %s has an area of %g", outline->name,
                   formats[round % 3], it->model.area);
    }
}

TEST(import, ear_clipping_holds_from_any_corner_in_any_plane)
{
    for (const struct outline *outline = outlines; outline < outlines + COUNT_OF(outlines); outline++)
        for (int i = 0; i < 16 * PLANES; i++) {
            vec3 places[32];
            struct triangulation triangles = {(uint32_t[3 * 32]){0}, 0};
            polygon_retriangulate(places, place_outline(outline, i / PLANES, i % PLANES, places), &triangles);
            double area = 0;
            for (const uint32_t *at = triangles.corners; at < triangles.corners + 3 * triangles.count; at += 3)
                area += length3(cross3(minus(places[at[1]], places[at[0]]), minus(places[at[2]], places[at[0]]))) / 2;
            CHECK_THAT(fabs(area - outline->area) < 2e-3, "%s, case %d, has an area of %g", outline->name, i, area);
        }
}

/* The normal that the first triangle with a corner at this place has there, from a triangle on. */
static vec3 normal_at(const struct imported *it, uint32_t first_triangle, vec3 place)
{
    const struct primitive *primitive = it->model.primitives;
    REQUIRE(primitive->normals);
    for (size_t i = 3 * first_triangle; i < 3 * primitive->triangle_count; i++)
        if (length3(minus(primitive->positions[primitive->corners[i]], place)) == 0)
            return primitive->normals[primitive->corners[i]];
    return splat(0);
}

/* A floor, a long wall and a short one, which meet at the origin. */
#define CORNER "v 0 0 0\nv 0 0 1\nv 1 0 1\nv 1 0 0\nv 0 5 0\nv 0 5 1\nvt 0 0\nvn 0 0.6 0.8\n"
#define FLOOR "f 1/1 2/1 3/1 4/1\n"
#define LONG_WALL "f 1 5 6 2\n"
#define SHORT_WALL "f -6 -3 -2\n"

static const struct imported *import_obj(const char *text)
{
    test_write("scene.obj", text);
    return import_file("scene.obj", "");
}

TEST(import, obj_smoothing_groups_share_normals_within_each_group)
{
    const vec3 origin = {0};
    const float half = sqrtf(0.5f), third = sqrtf(1.0f / 3);
    CHECK_VECTOR(normal_at(import_obj(CORNER "s 1\n" FLOOR LONG_WALL SHORT_WALL), 0, origin), third, third, third);
    const struct imported *it = import_obj(CORNER "s 7\n" FLOOR "s 2\n" SHORT_WALL "s 7\n" LONG_WALL);
    CHECK_VECTOR(normal_at(it, 0, origin), half, half, 0);
    CHECK_VECTOR(normal_at(it, 0, (vec3){1, 0, 1}), 0, 1, 0);
    CHECK_VECTOR(normal_at(it, 2, origin), 0, 0, 1);

    it = import_obj(CORNER "s off\n" FLOOR "s 0\n" LONG_WALL "s 1\nf 1//-1 4//-1 5//-1\n");
    CHECK_VECTOR(normal_at(it, 0, origin), 0, 1, 0);
    CHECK_VECTOR(normal_at(it, 2, origin), 1, 0, 0);
    CHECK_VECTOR(normal_at(it, 4, origin), 0, 0.6f, 0.8f);
    CHECK(same_scene(import_obj(CORNER "s 1\n" FLOOR "s 2\n" LONG_WALL), import_obj(CORNER FLOOR LONG_WALL)));
    CHECK(!import_obj(CORNER "s 1\nf 1 2 3 4\nf 4 3 2 1\n")->model.primitives->normals);
}

TEST(import, vertices_with_different_colours_stay_apart)
{
    const struct imported *it = import_obj("v 0 0 0 1 0 0\nv 0 0 1 1 0 0\nv 1 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 0 1 0 1 0\n"
                                           "v 1 0 1 0 1 0\nv 2 0 0 0 1 0\nf 1 2 3\nf 4 5 6\nf 4 6 7\n");
    CHECK(it->model.primitives->vertex_count == 7);
    CHECK_VECTOR(interaction_albedo(&it->scene, interaction_at(&it->scene, it->scene.triangles[1], (vec2){0.1f, 0.1f})),
                 0, 1, 0);
}
