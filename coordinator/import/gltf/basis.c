#include "coordinator/import/gltf/basis.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"

#define INPUT "image.ktx2"

/* seconds of processor time for one image, and bytes of one PNG */
enum { MAX_SECONDS = 600, LARGEST_PLANE = INT32_MAX };
enum { SCHEME_BASIS_LZ = 1 };

struct ktx2_header {
    unsigned char identifier[12];
    uint32_t vk_format, type_size, width, height, depth, layers, faces, levels, supercompression;
};

static struct ktx2_header header_of(struct bytes file)
{
    struct ktx2_header header = {0};
    if (file.size >= sizeof header)
        memcpy(&header, file.data, sizeof header);
    return header;
}

bool basis_measure(struct bytes file, int *width, int *height)
{
    struct ktx2_header header = header_of(file);
    *width = (int)(header.width & INT32_MAX);
    *height = (int)(header.height & INT32_MAX);
    return !header.vk_format && !header.depth && header.layers <= 1 && header.faces == 1
           && (header.width | header.height) <= INT32_MAX;
}

/* Returns 0 or an error number. It runs the program in `folder`, since basisu writes into its working directory. */
static int spawn_in(const char *folder, const char *const *words, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int reason = posix_spawnp(child, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return reason;
}

/* basisu unpacks through a GPU format, which is chosen by number. ETC2 (1) holds the colours of ETC1S exactly, and
 * BC7 (6) is nearest to UASTC. Versions 1.16 and 2 give the same pixels for both. */
static bool unpack(const char *name, struct bytes file, const char *folder, struct error *error)
{
    char *input = text_format("%s/" INPUT, folder);
    bool written = file_write(input, file.data, file.size, error);
    free(input);
    if (!written)
        return false;
    const char *format = header_of(file).supercompression == SCHEME_BASIS_LZ ? "1" : "6";
    pid_t child;
    int status = 0;
    int reason =
        spawn_in(folder, (const char *[]){"basisu", "-unpack", "-no_ktx", "-format_only", format, INPUT, NULL}, &child);
    if (reason)
        return fail(error,
                    "%s: is in Basis Universal (KHR_texture_basisu), and `basisu`, which decodes that, cannot be run "
                    "(%s); build it from https://github.com/BinomialLLC/basis_universal and put it on the PATH, or "
                    "export the scene with PNG, JPEG or WebP textures",
                    name, strerror(reason));
    prlimit(child, RLIMIT_CPU, &(struct rlimit){MAX_SECONDS, MAX_SECONDS}, NULL);
    prlimit(child, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0
           || fail(error,
                   "%s: `basisu -unpack` fails on it; it is damaged, basisu is older than 1.16, or %s has no room",
                   name, folder);
}

/* Reads the colours ("rgb") or the alpha ("a") of the largest mip level. Versions of basisu name their files
 * differently, but that level's file always sorts first. */
static bool read_plane(const char *name, const char *folder, const char *plane, struct rgba_image *image,
                       struct error *error)
{
    char *pattern = text_format("%s/*_unpacked_%s_*.png", folder, plane);
    glob_t found;
    struct bytes png = {0};
    bool read =
        glob(pattern, 0, NULL, &found) == 0
        || fail(error, "%s: `basisu -unpack` made no PNG of it; it must be ETC1S or UASTC, and basisu 1.16 or later",
                name);
    read =
        read && file_read(found.gl_pathv[0], LARGEST_PLANE, &png, error) && rgba_image_decode(name, png, image, error);
    free(png.data);
    globfree(&found);
    free(pattern);
    return read;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

bool basis_decode(const char *name, struct bytes file, struct rgba_image *image, struct error *error)
{
    const char *temporary = getenv("TMPDIR");
    char *folder = text_format("%s/lightfarm-basis-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    struct rgba_image colour = {0}, alpha = {0};
    bool made =
        mkdtemp(folder) || fail_system(error, "%s: cannot make %s to decode it in: %s", name, folder, strerror(errno));
    bool decoded = made && unpack(name, file, folder, error) && read_plane(name, folder, "rgb", &colour, error)
                   && read_plane(name, folder, "a", &alpha, error);
    if (made)
        nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    free(folder);
    if (decoded
        && (colour.width != image->width || colour.height != image->height || alpha.width != colour.width
            || alpha.height != colour.height))
        decoded = fail(error, "%s: `basisu -unpack` gives another size than its header does; save it again", name);
    for (size_t i = 0; decoded && i < (size_t)colour.width * colour.height; i++)
        colour.pixels[i] = (colour.pixels[i] & 0xffffff) | alpha.pixels[i] << 24;
    free(alpha.pixels);
    if (decoded)
        image->pixels = colour.pixels;
    else
        free(colour.pixels);
    return decoded;
}
