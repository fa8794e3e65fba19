/* Reads whole files, and replaces them atomically by writing a temporary file and renaming it. */
#pragma once

#include "common/memory.h"

/* Reads a regular file of at most `limit` bytes. The data is followed by a zero byte that its size does not count. */
bool file_read(const char *path, size_t limit, struct bytes *bytes, struct error *error);

/* Writes a temporary file beside `path`, and renames it over `path`. */
bool file_write(const char *path, const void *data, size_t size, struct error *error);

/* Returns this process's temporary name for `path`, for a writer that opens files itself. The caller owns it. */
char *file_temp_path(const char *path);

/* Creates the temporary file empty, and no more readable than `path`. A failure is reported when the file is
 * written. */
void file_create_temp(const char *temp, const char *path);

/* Creates it as a copy of `path`, and returns whether that worked. Some file systems share the blocks of the two. */
bool file_copy_to_temp(const char *temp, const char *path);

/* Flushes the temporary file to disk, gives it the permissions of `path`, and renames it over `path`. On failure it
 * is removed. */
bool file_commit(const char *temp, const char *path, struct error *error);

/* These are the steps of file_write, for files that must appear together. On failure the temporary file is removed. */
bool file_write_temp(const char *temp, const char *path, const void *data, size_t size, struct error *error);
bool file_rename_temp(const char *temp, const char *path, struct error *error);
void file_sync_folder(const char *path);

/* Removes the temporary files that any process has left for `path`, and returns whether there were any. The last
 * part of the path may be a pattern in the syntax of bash's extglob. */
bool file_remove_temps(const char *path, bool name_is_pattern);

/* Creates a folder and any missing parents. */
bool folder_make(const char *path, struct error *error);

/* Resolves a path against the working directory, and follows no link. The caller owns the result. */
char *path_absolute(const char *path);

/* Returns the path of `name` in Lightfarm's folder of the user's cache, or NULL if the user has no home folder. The
 * caller owns it. */
char *path_in_cache(const char *name);

/* Resolves `relative` against the folder of `file`. An absolute path stays as it is. The caller owns the result. */
char *path_beside(const char *file, const char *relative);

/* Whether the name ends in `extension` (".glb"), in any case. */
bool path_has_extension(const char *path, const char *extension);

/* Tells the system that a file will not be read again. */
void file_drop_from_cache(const char *path);
