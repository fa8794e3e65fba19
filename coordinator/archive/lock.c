#include "coordinator/archive/lock.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

/* Returns whether the path still names the open file. The lock's last holder may just have removed it. */
static bool is_named(int descriptor, const char *path)
{
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev
           && opened.st_ino == named.st_ino;
}

/* The lock is a separate file, because each checkpoint replaces the archive with a new one. */
static bool take_lock(struct archive_lock *lock, const char *lock_path, struct error *error)
{
    for (;;) {
        lock->descriptor = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (lock->descriptor < 0 && errno == EACCES && access(lock_path, F_OK) == 0)
            return fail(error, "%s: is another user's; remove it if no bake is writing that archive", lock_path);
        if (lock->descriptor < 0)
            return fail(error, "%s: cannot be written: %s; choose another place with -o", lock->path, strerror(errno));
        /* Some cluster file systems have no locks, and a bake must still run there. */
        bool busy = flock(lock->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        if (!busy && is_named(lock->descriptor, lock_path))
            return true;
        close(lock->descriptor);
        if (busy)
            return fail(error, "%s: another bake is writing this archive; wait for it, or choose another with -o",
                        lock->path);
    }
}

/* Holding the lock does not prove that the folder is writable, since a killed bake may have left the lock file
 * there. */
static bool check_writable(const char *path, struct error *error)
{
    char *temp = file_temp_path(path);
    int descriptor = open(temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool written = descriptor >= 0 && write(descriptor, "", 1) == 1;
    if (!written)
        error_set(error, errno == ENOSPC || errno == EDQUOT ? FAULT_SYSTEM : FAULT_INPUT,
                  "%s: cannot be written: %s; choose another place with -o", path, strerror(errno));
    if (descriptor >= 0) {
        close(descriptor);
        unlink(temp);
    }
    free(temp);
    return written;
}

bool archive_lock_acquire(struct archive_lock *lock, const char *path, struct error *error)
{
    struct stat status;
    if (!*basename(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return fail(error, "%s: an archive must be a regular file; name one with -o", path);
    char target[PATH_MAX];
    bool linked = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && realpath(path, target);
    lock->path = text_format("%s", linked ? target : path);

    char *lock_path = text_format("%s.lock", lock->path);
    if (!take_lock(lock, lock_path, error)) {
        free(lock_path);
        return false;
    }
    lock->lock_path = lock_path;
    file_remove_temps(lock->path, false);
    return check_writable(lock->path, error);
}

static char *free_previous_name(const char *path)
{
    int stem = (int)(strlen(path) - (path_has_extension(path, ".h5") ? strlen(".h5") : 0));
    char *name = text_format("%.*s.previous.h5", stem, path);
    struct stat status;
    for (unsigned number = 2; lstat(name, &status) == 0; number++) {
        free(name);
        name = text_format("%.*s.previous.%u.h5", stem, path, number);
    }
    return name;
}

char *archive_set_aside(const struct archive_lock *lock, const char *reused_name, struct error *error)
{
    assert(lock->lock_path);
    char *name = reused_name ? text_format("%s", reused_name) : free_previous_name(lock->path);
    if (rename(lock->path, name) == 0)
        return name;
    error_set(error, FAULT_SYSTEM, "%s: cannot be renamed to %s: %s", lock->path, name, strerror(errno));
    free(name);
    return NULL;
}

void archive_lock_release(struct archive_lock *lock)
{
    if (lock->lock_path) {
        unlink(lock->lock_path);
        close(lock->descriptor);
    }
    free(lock->lock_path);
    free(lock->path);
    *lock = (struct archive_lock){0};
}
