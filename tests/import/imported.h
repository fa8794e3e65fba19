/* Takes small scenes through the whole import. What these return lasts until the test ends. */
#pragma once

#include "coordinator/import/flat/flatten.h"
#include "jobs/sketch/sketch.h"
#include "tests/support/command.h"

struct imported {
    struct job job;
    struct document document;
    struct model model;
    struct scene scene;
    struct light_sources sources;
    struct texture_cache texture_cache;
    struct warnings warnings;
    struct error error; /* FAULT_NONE unless it was refused */
};

/* With a grey floor of 4 m, which is node, mesh and material 0 and is named "Floor". */
struct sketch *floor_sketch(void);

/* JSON with single quotes for double. */
json_t *json_of(const char *text);

/* Merges such JSON into an item of one of the sketch's lists, or with no list into its root. */
void amend(struct sketch *sketch, const char *list, int index, const char *text);
void amend_primitive(struct sketch *sketch, int mesh, const char *text);

const char *write_bytes(const char *name, const void *data, size_t size);
const char *write_png(const char *name, uint32_t width, uint32_t height, const uint32_t *pixels);

/* The text of an FBX with these lines of global settings, and one mesh, "Slab", with these lines of geometry. */
const char *fbx_with_mesh(const char *settings, const char *geometry);

/* `keys` are the job's lines after its scene. On a refusal import_* ends the test, and try_* does not. */
const struct imported *try_file(const char *name, const char *keys);
const struct imported *try_sketch(const struct sketch *sketch, const char *keys);
const struct imported *import_file(const char *name, const char *keys);
const struct imported *import_sketch(const struct sketch *sketch, const char *keys);

/* These look up the first instance with this name. */
const struct instance *instance_named(const struct imported *imported, const char *name); /* or NULL */
const struct surface *surface_named(const struct imported *imported, const char *name);
const struct material *material_at(const struct imported *imported, const char *name);

/* In the file's space. */
vec3 corner_at(const struct imported *imported, uint32_t triangle, int corner);
vec3 front_of(const struct imported *imported, uint32_t triangle);

bool warns_of(const struct imported *imported, const char *text);
bool same_scene(const struct imported *a, const struct imported *b);

bool check_refused(const struct error *error, const char *text, const char *file, int line);
bool check_vector(vec3 got, vec3 wanted, const char *file, int line);
#define CHECK_REFUSED(imported, text) check_refused(&(imported)->error, text, __FILE__, __LINE__)
#define CHECK_VECTOR(got, x, y, z) check_vector(got, (vec3){x, y, z}, __FILE__, __LINE__)
