/* The materials that a model uses, after the job's rules, and their images. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/import/gltf/rgba_image.h"
#include "coordinator/import/model/model.h"

/* How one of a material's maps gets its UVs. */
struct uv_mapping {
    uint32_t image; /* in the palette, or NONE */
    uint32_t uv_set;
    double transform[2][3];
};

/* A look's maps are its material's and then its BTDF's. */
enum { MATERIAL_MAPS = MAP_KINDS + BTDF_MAP_KINDS };

/* A material of the document. */
struct material_entry {
    char *name; /* NULL: nothing uses it */
    struct material material;
    struct btdf btdf; /* zero without MATERIAL_DIFFUSE_TRANSMISSION */
    struct uv_mapping mappings[MATERIAL_MAPS];
    bool vertex_colours, vertex_alpha; /* whether it takes those of COLOR_0 */
    bool albedo_given, alpha_given;    /* by the job */
    float min_alpha;                   /* of its base map */
};

struct table_image {
    uint32_t source;  /* in the document */
    bool alpha_alone; /* white, for a material whose albedo the job gives */
    char *name;       /* for messages */
    struct rgba_image decoded;
    struct cached_image cached;
    const uint32_t *pixels; /* the picture's, or the earlier scene's */
    struct error *fault;    /* if it could not be decoded */
};

struct material_table {
    const struct document *document;
    struct texture_cache *texture_cache;
    struct warnings *warnings;
    struct material_entry *entries; /* one for each material of the document, and last the default */
    struct table_image *images;
    size_t entry_count, image_count;
    uint32_t *image_of_source; /* two for each image of the document: as it is, and alpha alone */
};

/* Also puts the images into the scene's pixels, and their prints into the album. */
bool material_table_build(const struct document *document, const struct model *model, const struct job *job,
                          struct material_table *table, struct scene *scene, struct texture_cache *texture_cache,
                          struct warnings *warnings, struct error *error);
void material_table_free(struct material_table *table);
struct material_entry *material_table_entry(const struct material_table *table, const struct primitive *primitive);

/* Notes that the bake needs a texture's image, and gives its place in the palette. `user` is a material's name. */
bool material_table_want_image(struct material_table *table, const json_t *texture, bool alpha_alone, const char *user,
                               uint32_t *image, struct error *error);
bool material_table_decode_images(struct material_table *table, struct scene *scene, struct error *error);

/* Fails unless a scene may have this many pixels. `name` is for messages. */
bool check_pixel_count(const char *name, uint64_t count, struct error *error);
