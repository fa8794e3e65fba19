/* The data and files that a scene names. A scene may come from anyone, so it gets no say over what else is read. */
#pragma once

#include "coordinator/import/load/loader.h"

/* Reads a data URI, or a file named *.bin, *.glbin or *.glbuf in the scene's folder or below it. */
bool resource_read_buffer(struct loader *loader, const char *uri, struct bytes *bytes);

/* Reads a data URI or a file anywhere, if it is an image. One in a format that glTF lacks comes as a PNG. */
bool resource_read_image(struct loader *loader, const char *uri, struct bytes *bytes);

/* Where a path that was written for the scene, perhaps on Windows, leads here. Owned by the caller. */
char *resource_find(const char *scene_path, const char *written);

/* Whether the file at the end of any links has this extension. */
bool resource_has_extension(const char *path, const char *extension);

bool is_data_uri(const char *uri);
