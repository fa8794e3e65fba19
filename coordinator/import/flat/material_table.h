/* The material table holds the materials that a model uses, with the job's rules applied, and their decoded
 * images. */
#pragma once

#include "coordinator/import/flat/image_shrinking.h"
#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/import/model/model.h"

/* How one of a material's maps gets its UVs. */
struct uv_mapping {
    uint32_t image; /* in the table, or NONE */
    uint32_t uv_set;
    double transform[2][3];
};

/* An entry's maps are numbered with its material's first, and then its BTDF's. */
enum { MATERIAL_MAPS = MAP_KINDS + BTDF_MAP_KINDS };

/* One of the document's materials, converted for the bake. */
struct material_entry {
    char *name; /* owned; NULL if nothing uses the material */
    struct material material;
    struct btdf btdf; /* zero without MATERIAL_DIFFUSE_TRANSMISSION */
    struct uv_mapping mappings[MATERIAL_MAPS];
    bool vertex_colours, vertex_alpha; /* whether it uses the colour and the alpha of COLOR_0 */
    bool albedo_given, alpha_given;    /* whether a rule of the job gave them */
    float bounce_scale;
    float min_alpha; /* of its base map */
};

struct table_image {
    uint32_t source;        /* in the document */
    bool alpha_alone;       /* Its colour is replaced by white, for a material whose albedo the job gives. */
    char *name;             /* for messages */
    uint32_t width, height; /* as it is kept */
    bool is_shrunk;
    bool has_meaning;
    struct image_meaning meaning;
    double needed_pixels;
    struct rgba_image decoded;
    struct cached_image cached;
    const uint32_t *pixels; /* points into `decoded`, or into the previous scene */
    struct error *fault;    /* owned; set if it could not be decoded */
};

struct material_table {
    const struct document *document;
    struct texture_cache *texture_cache;
    struct warnings *warnings;
    struct material_entry *entries; /* one for each material of the document, and then the default one */
    struct table_image *images;
    size_t entry_count, image_count;
    uint32_t *image_of_source; /* two entries for each image of the document: as it is, and with alpha alone */
};

/* Builds the table, copies its images into the scene's pixels, and records them in the texture cache. */
bool material_table_build(const struct document *document, const struct model *model, const struct job *job,
                          struct material_table *table, struct scene *scene, struct texture_cache *texture_cache,
                          struct warnings *warnings, struct error *error);
void material_table_free(struct material_table *table);
struct material_entry *material_table_entry(const struct material_table *table, const struct primitive *primitive);

/* Notes that the bake needs a texture's image, and gives its index in the table. `user` is a material's name, for
 * messages. */
bool material_table_want_image(struct material_table *table, const json_t *texture, bool alpha_alone, const char *user,
                               uint32_t *image, struct error *error);

/* Shrinks the images' `width` and `height` to what the model needs. */
void material_table_size_images(struct material_table *table, const struct model *model, const struct job *job);
bool material_table_decode_images(struct material_table *table, const struct model *model, const struct job *job,
                                  struct scene *scene, struct error *error);

/* Fails unless a scene may have this many pixels. `name` is for messages. */
bool check_pixel_count(const char *name, uint64_t count, struct error *error);
