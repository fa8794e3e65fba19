#include "common/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read(const char *path, size_t limit, struct bytes *bytes, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s: not a regular file", path);
    size_t size = status.st_size;
    if (size > limit)
        return fail(error, "%s: has %zu bytes, and the limit for such a file is %zu", path, size, limit);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail(error, "%s: %s", path, strerror(errno));
    unsigned char *data = allocate(size + 1, 1);
    bool whole = fread(data, 1, size, file) == size;
    fclose(file);
    if (!whole) {
        free(data);
        return fail(error, "%s: could not be read to its end; is it still being written?", path);
    }
    *bytes = (struct bytes){data, size};
    return true;
}

char *file_temp_path(const char *path)
{
    return text_format("%s.%ld.part", path, (long)getpid());
}

/* Removes a trailing ".PID.part" from a name. The second of two temporary files has it twice. */
static bool strip_temp_suffix(char *name)
{
    if (fnmatch("*.+([0-9]).part", name, FNM_EXTMATCH) != 0)
        return false;
    *strrchr(name, '.') = 0;
    *strrchr(name, '.') = 0;
    strip_temp_suffix(name);
    return true;
}

bool file_remove_temps(const char *path, bool name_is_pattern)
{
    char *folder_path = path_beside(path, ".");
    DIR *folder = opendir(folder_path);
    free(folder_path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *name = text_format("%s", entry->d_name);
        if (strip_temp_suffix(name)
            && (name_is_pattern ? fnmatch(basename(path), name, FNM_EXTMATCH) : strcmp(basename(path), name)) == 0)
            found |= unlinkat(dirfd(folder), entry->d_name, 0) == 0;
        free(name);
    }
    closedir(folder);
    return found;
}

/* Gives the temporary file the owner, group and mode of the regular file that it will replace, if there is one. Each
 * step may fail, since only root can change an owner and some file systems have no modes. */
static void copy_permissions(const char *path, const char *temp, mode_t more)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    if (chown(temp, status.st_uid, status.st_gid) != 0 && chown(temp, (uid_t)-1, status.st_gid) != 0)
        status.st_mode &= ~S_IRWXG | (status.st_mode & S_IRWXO) << 3; /* Another group gets no more than everyone. */
    chmod(temp, (status.st_mode & ACCESSPERMS) | more);
}

void file_create_temp(const char *temp, const char *path)
{
    int descriptor = open(temp, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return;
    copy_permissions(path, temp, S_IRUSR | S_IWUSR);
    close(descriptor);
}

/* The disk is set to work after each piece, so that little is left for the flush. */
bool file_copy_to_temp(const char *temp, const char *path)
{
    enum { PIECE = 32 << 20 };
    file_create_temp(temp, path);
    int from = open(path, O_RDONLY | O_CLOEXEC), to = open(temp, O_WRONLY | O_TRUNC | O_CLOEXEC);
    ssize_t copied = -1;
    while (from >= 0 && to >= 0 && (copied = copy_file_range(from, NULL, to, NULL, PIECE, 0)) > 0)
        sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (from >= 0)
        close(from);
    return to >= 0 && close(to) == 0 && copied == 0;
}

static bool flush(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool flushed = fsync(descriptor) == 0;
    return close(descriptor) == 0 && flushed;
}

static bool discard_temp(const char *temp, const char *path, struct error *error)
{
    error_set(error, FAULT_SYSTEM, "%s: cannot be written: %s", path, strerror(errno));
    unlink(temp);
    return false;
}

static bool finish_temp(const char *temp, const char *path, struct error *error)
{
    if (!flush(temp))
        return discard_temp(temp, path, error);
    copy_permissions(path, temp, 0);
    return true;
}

bool file_rename_temp(const char *temp, const char *path, struct error *error)
{
    return rename(temp, path) == 0 || discard_temp(temp, path, error);
}

/* A failure is ignored. Not every file system can sync a folder, and the file is complete under one of its names
 * anyway. */
void file_sync_folder(const char *path)
{
    char *folder = path_beside(path, ".");
    flush(folder);
    free(folder);
}

bool file_commit(const char *temp, const char *path, struct error *error)
{
    if (!finish_temp(temp, path, error) || !file_rename_temp(temp, path, error))
        return false;
    file_sync_folder(path);
    return true;
}

bool file_write_temp(const char *temp, const char *path, const void *data, size_t size, struct error *error)
{
    file_create_temp(temp, path);
    FILE *file = fopen(temp, "wbe");
    if (!file)
        return discard_temp(temp, path, error);
    bool whole = fwrite(data, 1, size, file) == size;
    return fclose(file) == 0 && whole ? finish_temp(temp, path, error) : discard_temp(temp, path, error);
}

bool file_write(const char *path, const void *data, size_t size, struct error *error)
{
    char *temp = file_temp_path(path);
    bool written = file_write_temp(temp, path, data, size, error) && file_rename_temp(temp, path, error);
    if (written)
        file_sync_folder(path);
    free(temp);
    return written;
}

bool folder_make(const char *path, struct error *error)
{
    char *part = text_format("%s/", path);
    bool made = true;
    for (char *end = strchr(part + 1, '/'); end && made; end = strchr(end + 1, '/')) {
        *end = 0;
        if (mkdir(part, 0777) != 0 && errno != EEXIST)
            made = fail_system(error, "%s: cannot be made: %s", part, strerror(errno));
        *end = '/';
    }
    free(part);
    return made;
}

char *path_absolute(const char *path)
{
    char *folder = path[0] == '/' ? NULL : get_current_dir_name();
    char *absolute = text_format("%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return absolute;
}

char *path_in_cache(const char *name)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache)
        return text_format("%s/lightfarm/%s", cache, name);
    return home ? text_format("%s/.cache/lightfarm/%s", home, name) : NULL;
}

char *path_beside(const char *file, const char *relative)
{
    const char *slash = strrchr(file, '/');
    int folder_length = slash && relative[0] != '/' ? (int)(slash + 1 - file) : 0;
    return text_format("%.*s%s", folder_length, file, relative);
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

void file_drop_from_cache(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    close(descriptor);
}
