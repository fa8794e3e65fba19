/* Notices when a bake's files change. It polls, because a cluster's file systems send no events from other hosts. */
#pragma once

#include <stdatomic.h>

#include "coordinator/import/imported_scene.h"

struct watcher;

/* `changed` is called on the watcher's thread once the files have stopped changing. Returns NULL on failure. */
struct watcher *watcher_start(const char *job, void (*changed)(void *context), void *context, struct error *error);
void watcher_stop(struct watcher *watcher);

/* Returns a flag that is set while a change is pending, or NULL if `watcher` is NULL. */
const atomic_bool *watcher_flag(const struct watcher *watcher);

/* Returns whether a file has changed since this last returned true, and false if `watcher` is NULL. Call it before
 * reading the files again. */
bool watcher_take_change(struct watcher *watcher);

/* Adds the files of a job that has just been read, even if reading failed part of the way. Earlier files stay
 * watched. `job` is NULL if it could not be read. */
void watcher_add(struct watcher *watcher, const struct job *job, const struct warnings *scene_files, bool sound);

/* Returns whether none of the files of the latest valid document has changed since it was read. After a failed read
 * it returns false, since the fix may have been in a file that was not being watched. */
bool watcher_is_unchanged(struct watcher *watcher, const struct document *document);
