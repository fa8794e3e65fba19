/* Copies a primitive's vertex attributes from one document into another. */
#pragma once

#include "coordinator/import/model/model.h"

/* Reads an accessor of any type that must have a value for each of the primitive's vertices. */
bool attribute_read_whole(const struct document *document, const struct primitive *primitive, const char *name,
                          json_int_t accessor, struct elements *elements, struct error *error);

/* Appends the elements to the document as the data of `accessor`, whose reference it takes. Returns its index. */
json_int_t attribute_append(struct document *output, const struct elements *elements, json_t *accessor);

/* Does the same with a copy of the input's accessor `source`, which held the attribute `name`. */
json_int_t attribute_append_like(const struct document *input, json_int_t source, const char *name,
                                 const struct elements *elements, struct document *output);

/* The elements at `count` indices, which lie `stride` bytes apart. The caller owns the result's bytes. */
struct elements elements_gather(const struct elements *from, const uint32_t *indices, size_t stride, size_t count);
