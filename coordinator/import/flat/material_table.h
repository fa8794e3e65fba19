/* The materials that a model uses, after the job's rules, and their images. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/import/gltf/rgba_image.h"
#include "coordinator/import/model/model.h"

/* How one of a material's maps gets its UVs. */
struct mapping {
    uint32_t image; /* in the palette, or NONE */
    uint32_t uv_set;
    double transform[2][3];
};

/* A look's maps are its material's and then its BTDF's. */
enum { LOOK_MAPS = MAP_KINDS + BTDF_MAP_KINDS };

/* A material of the document. */
struct look {
    char *name; /* NULL: nothing uses it */
    struct material material;
    struct btdf btdf; /* zero without MATERIAL_DIFFUSE_TRANSMISSION */
    struct mapping mappings[LOOK_MAPS];
    bool vertex_colours, vertex_alpha; /* whether it takes those of COLOR_0 */
    bool albedo_given, alpha_given;    /* by the job */
    float least_alpha;                 /* of its base map */
};

struct palette_image {
    uint32_t source;  /* in the document */
    bool alpha_alone; /* white, for a material whose albedo the job gives */
    char *name;       /* for messages */
    struct rgba_image picture;
    struct print print;
    const uint32_t *pixels; /* the picture's, or the earlier scene's */
    struct error *fault;    /* if it could not be decoded */
};

struct palette {
    const struct document *document;
    struct texture_cache *texture_cache;
    struct warnings *warnings;
    struct look *looks; /* one for each material of the document, and last the default */
    struct palette_image *images;
    size_t look_count, image_count;
    uint32_t *image_of_source; /* two for each image of the document: as it is, and alpha alone */
};

/* Also puts the images into the scene's pixels, and their prints into the album. */
bool palette_build(const struct document *document, const struct model *model, const struct job *job,
                   struct palette *palette, struct scene *scene, struct texture_cache *texture_cache,
                   struct warnings *warnings, struct error *error);
void palette_free(struct palette *palette);
struct look *palette_look(const struct palette *palette, const struct primitive *primitive);

/* Notes that the bake needs a texture's image, and gives its place in the palette. `user` is a material's name. */
bool palette_want_image(struct palette *palette, const json_t *texture, bool alpha_alone, const char *user,
                        uint32_t *image, struct error *error);
bool palette_decode_images(struct palette *palette, struct scene *scene, struct error *error);

/* Fails unless a scene may have this many pixels. `name` is for messages. */
bool check_pixel_count(const char *name, uint64_t count, struct error *error);
