/* Notices when a bake's files change. It polls, because a cluster's file systems send no events from other hosts. */
#pragma once

#include <stdatomic.h>

#include "coordinator/import/imported_scene.h"

struct watcher;

/* `changed` is called on a thread of the watcher's own, once the files have come to rest. NULL on failure. */
struct watcher *watcher_start(const char *job, void (*changed)(void *context), void *context, struct error *error);
void watcher_stop(struct watcher *watcher);

/* Set while a change waits to be taken. NULL for NULL. */
const atomic_bool *watcher_flag(const struct watcher *watcher);

/* Whether a file has changed since this was last true. Call it before reading them again. False for NULL. */
bool watcher_take_change(struct watcher *watcher);

/* Watches the files of a bake that has just been read, or that failed part of the way, besides all earlier ones.
 * `job` is NULL if it could not be read. */
void watcher_add(struct watcher *watcher, const struct job *job, const struct warnings *scene_files, bool sound);

/* Of the latest sound bake's document: whether none of its files has been seen to change since they were read.
 * False after a fault, whose remedy may have been a file that nobody knew to watch. */
bool watcher_is_unchanged(struct watcher *watcher, const struct document *document);
