#include "coordinator/bake/watcher.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"

static const double shortest_pause = 0.01, longest_pause = 1, busy_share = 0.02;

/* An editor may empty a file, or move it away, some time before it writes the new one. */
static const double empty_file_seconds = 0.3;

/* All zero for a file that is missing. */
struct watch_stamp {
    int64_t inode, size, changed;
};

struct watched_file {
    char *path;
    struct watch_stamp stamp;
    uint64_t changed_after; /* the value of `readings` when it was last seen to change */
};

struct watcher {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the files and the count of readings */
    struct watched_file *files;
    size_t file_count;
    uint64_t readings, good_reading; /* how many began; the latest's number if it was valid, else 0 */
    int64_t read_from;               /* when the latest reading of the files began, in wall-clock nanoseconds */
    atomic_bool pending, stopping;
    void (*changed)(void *context);
    void *context;
};

static int64_t nanoseconds(struct timespec time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t calendar_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock that files are stamped by */
    return nanoseconds(now);
}

/* Opening the file makes NFS ask its server, which stat alone does not. */
static struct watch_stamp stamp_of(const char *path)
{
    struct stat status = {0};
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor >= 0) {
        fstat(descriptor, &status);
        close(descriptor);
    }
    return (struct watch_stamp){(int64_t)status.st_ino, status.st_size, nanoseconds(status.st_ctim)};
}

enum file_change { FILE_UNCHANGED, FILE_CHANGED, FILE_EMPTIED };

static enum file_change poll_files(struct watcher *watcher)
{
    bool differs = false, emptied = false;
    pthread_mutex_lock(&watcher->lock);
    for (struct watched_file *file = watcher->files; file < watcher->files + watcher->file_count; file++) {
        struct watch_stamp stamp = stamp_of(file->path);
        if (memcmp(&stamp, &file->stamp, sizeof stamp) == 0)
            continue;
        *file = (struct watched_file){file->path, stamp, watcher->readings};
        differs = true;
        emptied |= stamp.size == 0;
    }
    pthread_mutex_unlock(&watcher->lock);
    return emptied ? FILE_EMPTIED : differs ? FILE_CHANGED : FILE_UNCHANGED;
}

static void *watch(void *context)
{
    struct watcher *watcher = context;
    for (double interval = shortest_pause, at_rest = INFINITY; !watcher->stopping;) {
        double start = clock_seconds();
        enum file_change change = poll_files(watcher);
        if (change != FILE_UNCHANGED) {
            at_rest = start + (change == FILE_EMPTIED ? empty_file_seconds : 0);
        } else if (start >= at_rest) {
            at_rest = INFINITY;
            watcher->pending = true;
            watcher->changed(watcher->context);
        }
        /* A slow file system is polled less often. The interval grows gradually, since one slow round may only mean
         * busy processors. */
        interval =
            fmax(fmin((clock_seconds() - start) / busy_share, fmin(1.25 * interval, longest_pause)), shortest_pause);
        sleep_seconds(interval);
    }
    return NULL;
}

static const struct watched_file *find_file(const struct watcher *watcher, const char *path)
{
    for (size_t i = 0; i < watcher->file_count; i++)
        if (strcmp(watcher->files[i].path, path) == 0)
            return &watcher->files[i];
    return NULL;
}

/* A file that changed while it was being read counts as changed once more. */
static void add_file(struct watcher *watcher, const char *path)
{
    if (find_file(watcher, path))
        return;
    struct watch_stamp stamp = stamp_of(path);
    if (watcher->read_from && stamp.changed > watcher->read_from)
        stamp.changed = 0;
    APPEND(watcher->files, watcher->file_count, (struct watched_file){text_format("%s", path), .stamp = stamp});
}

static void watcher_free(struct watcher *watcher)
{
    for (size_t i = 0; i < watcher->file_count; i++)
        free(watcher->files[i].path);
    free(watcher->files);
    free(watcher);
}

struct watcher *watcher_start(const char *job, void (*changed)(void *context), void *context, struct error *error)
{
    struct watcher *watcher = allocate(1, sizeof *watcher);
    watcher->changed = changed;
    watcher->context = context;
    watcher->readings = 1;
    pthread_mutex_init(&watcher->lock, NULL);
    add_file(watcher, job);
    watcher->read_from = calendar_now();
    if (pthread_create(&watcher->thread, NULL, watch, watcher) == 0)
        return watcher;
    watcher_free(watcher);
    error_set(error, FAULT_SYSTEM, "--watch cannot start its thread");
    return NULL;
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher->stopping = true;
    pthread_join(watcher->thread, NULL);
    watcher_free(watcher);
}

const atomic_bool *watcher_flag(const struct watcher *watcher)
{
    return watcher ? &watcher->pending : NULL;
}

bool watcher_take_change(struct watcher *watcher)
{
    if (!watcher || !atomic_exchange(&watcher->pending, false))
        return false;
    pthread_mutex_lock(&watcher->lock);
    watcher->readings++;
    pthread_mutex_unlock(&watcher->lock);
    watcher->read_from = calendar_now();
    return true;
}

bool watcher_is_unchanged(struct watcher *watcher, const struct document *document)
{
    bool unchanged = true;
    pthread_mutex_lock(&watcher->lock);
    for (size_t i = 0; unchanged && i < document->source_count; i++) {
        const struct watched_file *file = find_file(watcher, document->sources[i]);
        unchanged = file && file->changed_after < watcher->good_reading;
    }
    pthread_mutex_unlock(&watcher->lock);
    return unchanged;
}

void watcher_add(struct watcher *watcher, const struct job *job, const struct warnings *scene_files, bool sound)
{
    if (!watcher || (job && job->is_converted)) /* Each reading writes such a job's files anew. */
        return;
    pthread_mutex_lock(&watcher->lock);
    watcher->good_reading = sound ? watcher->readings : 0;
    for (size_t i = 0; job && i < job->file_count; i++)
        add_file(watcher, job->files[i]);
    for (size_t i = 0; i < scene_files->count; i++)
        add_file(watcher, scene_files->texts[i]);
    pthread_mutex_unlock(&watcher->lock);
}
