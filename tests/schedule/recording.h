/* A real bake's timeline, as common/timeline.h wrote it. */
#pragma once

#include <stddef.h>

#include "common/error.h"
#include "common/timeline.h"

struct recorded_event {
    double time;
    enum timeline_event kind;
    double numbers[MOST_EVENT_NUMBERS];
};

struct recording {
    struct recorded_event *events; /* owned; from EVENT_BEGIN to EVENT_END */
    size_t count;
    unsigned ranks, threads;
};

/* Free the recording even after a failure. It fails unless the file is that of one whole bake. */
bool recording_read(const char *path, struct recording *recording, struct error *error);
void recording_free(struct recording *recording);

/* Returns the first event of a kind after `from`, or NULL if there is none. */
const struct recorded_event *recorded_next(const struct recorded_event *from, enum timeline_event kind);
