/* Reads the data and files that a scene refers to. A scene may come from anyone, so it must not be able to read
 * other files. */
#pragma once

#include "coordinator/import/load/loader.h"

/* Reads a data URI, or a file named *.bin, *.glbin or *.glbuf in the scene's folder or below it. */
bool resource_read_buffer(struct loader *loader, const char *uri, struct bytes *bytes);

/* Reads a data URI or a file anywhere, if it is an image. One in a format that glTF lacks comes as a PNG. */
bool resource_read_image(struct loader *loader, const char *uri, struct bytes *bytes);

/* Resolves a path that the scene has, perhaps written on Windows, on this machine. The caller owns the result. */
char *resource_find(const char *scene_path, const char *written);

/* Returns whether the file has this extension once symbolic links are followed. */
bool resource_has_extension(const char *path, const char *extension);

bool is_data_uri(const char *uri);
