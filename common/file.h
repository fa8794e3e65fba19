/* Whole files, read at once and written whole or not at all. */
#pragma once

#include "common/memory.h"

/* Reads a regular file of at most `limit` bytes. A zero follows the data, uncounted. */
bool file_read(const char *path, size_t limit, struct bytes *bytes, struct error *error);

/* Writes beside `path`, then commits. */
bool file_write(const char *path, const void *data, size_t size, struct error *error);

/* A name beside `path` that is this process's own, for a writer that opens files itself. Owned by the caller. */
char *file_temp_path(const char *path);

/* Creates the draft empty, and no more readable than `path` is. A failure shows when the draft is written. */
void file_create_temp(const char *temp, const char *path);

/* Flushes the draft to disk and renames it over `path`, whose permissions it takes. On failure it is removed. */
bool file_commit(const char *temp, const char *path, struct error *error);

/* The steps of file_write, for files that must appear together. On failure the draft is removed. */
bool file_write_temp(const char *temp, const char *path, const void *data, size_t size, struct error *error);
bool file_rename_temp(const char *temp, const char *path, struct error *error);
void file_sync_folder(const char *path);

/* Removes the drafts of `path` that any process has left, and tells whether there were any. The last part of the path
 * may be a pattern, as bash's extglob has them. */
bool file_remove_temps(const char *path, bool name_is_pattern);

/* Makes a folder and those above it. */
bool folder_make(const char *path, struct error *error);

/* `relative` as seen from the folder of `file`; an absolute one stays as it is. Owned by the caller. */
char *path_beside(const char *file, const char *relative);

/* Whether the name ends in `extension` (".glb"), in any case. */
bool path_has_extension(const char *path, const char *extension);
