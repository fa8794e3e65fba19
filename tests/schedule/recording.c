#include "tests/schedule/recording.h"

#include <stdint.h>
#include <string.h>

#include "common/file.h"

static bool parse_line(char *line, struct recorded_event *event)
{
    *event = (struct recorded_event){.time = strtod(line, &line)};
    line += strspn(line, " ");
    size_t length = strcspn(line, " ");
    while (event->kind < TIMELINE_EVENT_COUNT
           && (strlen(timeline_event_names[event->kind]) != length
               || strncmp(line, timeline_event_names[event->kind], length) != 0))
        event->kind++;
    line += length;
    for (int i = 0; i < MOST_EVENT_NUMBERS; i++)
        event->numbers[i] = strtod(line, &line);
    return event->kind < TIMELINE_EVENT_COUNT && !*line;
}

static bool is_one_bake(const struct recording *recording)
{
    const struct recorded_event *events = recording->events;
    if (!recording->count || events->kind != EVENT_BEGIN || events[recording->count - 1].kind != EVENT_END)
        return false;
    const struct recorded_event *run = recorded_next(events, EVENT_RUN);
    const struct recorded_event *end = run ? recorded_next(run, EVENT_RUN_END) : NULL;
    return end && !recorded_next(run, EVENT_RUN) && end->numbers[0] > 0;
}

bool recording_read(const char *path, struct recording *recording, struct error *error)
{
    *recording = (struct recording){0};
    struct bytes text;
    if (!file_read(path, SIZE_MAX, &text, error))
        return false;
    bool parsed = true;
    for (char *rest, *line = strtok_r((char *)text.data, "\n", &rest); line && parsed;
         line = strtok_r(NULL, "\n", &rest)) {
        struct recorded_event event;
        parsed = parse_line(line, &event);
        if (event.kind == EVENT_BEGIN || recording->count) /* The worker may note an event before the beginning. */
            APPEND(recording->events, recording->count, event);
    }
    free(text.data);
    if (!parsed || !is_one_bake(recording))
        return fail(error, "%s: not the timeline of one whole bake that traced", path);
    recording->ranks = (unsigned)recording->events->numbers[0];
    recording->threads = (unsigned)recording->events->numbers[1];
    return true;
}

void recording_free(struct recording *recording)
{
    free(recording->events);
    *recording = (struct recording){0};
}

const struct recorded_event *recorded_next(const struct recorded_event *from, enum timeline_event kind)
{
    while (from->kind != EVENT_END)
        if ((++from)->kind == kind)
            return from;
    return NULL;
}
