/* Checks assimp's triangulation of each polygon, since assimp 5.2 covers the notch of an L and gives up on some
 * polygons with holes. Correct triangles are kept, so that such a scene's hash does not change. */
#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <string.h>

#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/foreign/polygon.h"

/* Copies a mesh's faces before triangulation: for each, its number of corners and then their vertices. */
static struct index_list copy_faces(const struct aiMesh *mesh)
{
    struct index_list faces = {0};
    for (const struct aiFace *face = mesh->mFaces; face < mesh->mFaces + mesh->mNumFaces; face++) {
        APPEND(faces.items, faces.count, face->mNumIndices);
        for (size_t i = 0; i < face->mNumIndices; i++)
            APPEND(faces.items, faces.count, face->mIndices[i]);
    }
    return faces;
}

struct face_cursor {
    const struct aiMesh *mesh;
    const struct aiFace *face; /* assimp's next triangle; they are in the order of their polygons */
    uint32_t *corner_of;       /* for each vertex, its number in the latest polygon that had it */
    struct index_list corners;
};

/* Moves past assimp's next face, if it is a triangle of this polygon. */
static bool take_triangle(struct face_cursor *cursor, const uint32_t *vertices, size_t count,
                          struct triangulation *triangles)
{
    if (cursor->face == cursor->mesh->mFaces + cursor->mesh->mNumFaces || cursor->face->mNumIndices != 3)
        return false;
    for (int k = 0; k < 3; k++) {
        uint32_t vertex = cursor->face->mIndices[k], corner = cursor->corner_of[vertex];
        if (corner >= count || vertices[corner] != vertex)
            return false;
        triangles->corners[3 * triangles->count + k] = corner;
    }
    triangles->count++;
    cursor->face++;
    return true;
}

static void add_polygon(struct face_cursor *cursor, const uint32_t *vertices, size_t count)
{
    vec3 *points = allocate(count, sizeof *points);
    for (size_t i = 0; i < count; i++) {
        points[i] = vec3_of(cursor->mesh->mVertices[vertices[i]]);
        cursor->corner_of[vertices[i]] = i;
    }
    struct triangulation triangles = {allocate(count, sizeof(uint32_t[3])), 0};
    while (triangles.count < count - 2 && take_triangle(cursor, vertices, count, &triangles))
        continue;
    if (count > 3 || !triangles.count)
        polygon_retriangulate(points, count, &triangles);
    for (size_t i = 0; i < 3 * triangles.count; i++)
        APPEND(cursor->corners.items, cursor->corners.count, vertices[triangles.corners[i]]);
    free(triangles.corners);
    free(points);
}

/* Takes ownership of `faces`. */
static struct index_list list_triangles(const struct aiMesh *mesh, struct index_list faces)
{
    struct face_cursor cursor = {mesh, mesh->mFaces, .corner_of = allocate(mesh->mNumVertices, sizeof(uint32_t))};
    for (size_t at = 0; at < faces.count; at += 1 + faces.items[at]) {
        while (cursor.face < mesh->mFaces + mesh->mNumFaces && cursor.face->mNumIndices < 3)
            cursor.face++;
        if (faces.items[at] >= 3)
            add_polygon(&cursor, faces.items + at + 1, faces.items[at]);
    }
    free(cursor.corner_of);
    free(faces.items);
    return cursor.corners;
}

bool conversion_triangulate(struct conversion *conversion)
{
    size_t count = conversion->scene->mNumMeshes;
    struct index_list *lists = conversion->triangles = allocate(count, sizeof *lists);
    for (size_t i = 0; i < count; i++)
        lists[i] = copy_faces(conversion->scene->mMeshes[i]);
    conversion->scene = aiApplyPostProcessing(conversion->scene, aiProcess_Triangulate);
    for (size_t i = 0; conversion->scene && i < count; i++)
        lists[i] = list_triangles(conversion->scene->mMeshes[i], lists[i]);
    return conversion->scene;
}
