/* assimp can crash, loop or exhaust memory on a damaged file, so it runs in a child process with resource limits.
 * The child is a new run of this program. A bare fork would hang if another thread held one of the C library's locks,
 * as one that loads an OpenCL driver does. */
#include "coordinator/import/foreign/foreign.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "common/process.h"
#include "coordinator/import/foreign/conversion.h"

/* These limits are many times what a valid file of the same size needs. */
enum { BASE_SECONDS = 5, SECONDS_PER_MEGABYTE = 3, BASE_MEGABYTES = 3072, BYTES_PER_BYTE = 200 };

static const char converter_command[] = "--convert-foreign-scene";

bool is_foreign(const char *path)
{
    return path_has_extension(path, ".obj") || path_has_extension(path, ".fbx") || path_has_extension(path, ".ply");
}

static size_t address_space_in_use(void)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return SIZE_MAX / 2;
    bool read = fgets(pages, sizeof pages, file);
    fclose(file);
    return read ? strtoul(pages, NULL, 10) * sysconf(_SC_PAGESIZE) : SIZE_MAX / 2;
}

static void limit(int resource, rlim_t max)
{
    setrlimit(resource, &(struct rlimit){max, max}); /* This fails only if the limit is lower already. */
}

static void confine(size_t file_size)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        signal(faults[i], SIG_DFL);
    memory_on_exhaustion(abort);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_CPU, BASE_SECONDS + SECONDS_PER_MEGABYTE * (file_size >> 20));
    limit(RLIMIT_AS, address_space_in_use() + ((size_t)BASE_MEGABYTES << 20) + BYTES_PER_BYTE * file_size);
}

/* The child's answer is a series of fields, each a letter for its kind, a text and a zero byte. The .glb follows the
 * last. */
enum { FIELD_SOURCE = 's', FIELD_WARNING = 'w', FIELD_ERROR = 'e', FIELD_SCENE = 'g' };

static _Noreturn void convert_in_child(const char *path)
{
    struct document document = {.path = text_format("%s", path)};
    struct warnings warnings = {.quiet = true};
    struct error error = {0};
    struct loader loader = {.document = &document, .opens_files = true, .warnings = &warnings, .error = &error};
    struct bytes file = {0}, glb = {0};
    bool converted = file_read(path, SIZE_MAX - 1, &file, &error);
    confine(file.size);
    converted = converted && convert_with_assimp(&loader, file) && document_to_glb(&document, &glb, &error);
    FILE *answer = stdout;
    for (size_t i = 0; i < document.source_count; i++)
        fprintf(answer, "%c%s%c", FIELD_SOURCE, document.sources[i], 0);
    for (size_t i = 0; i < warnings.count; i++)
        fprintf(answer, "%c%s%c", FIELD_WARNING, warnings.texts[i], 0);
    fprintf(answer, "%c%s%c", converted ? FIELD_SCENE : FIELD_ERROR, converted ? "" : error.message, 0);
    if (converted)
        fwrite(glb.data, 1, glb.size, answer);
    _exit(fclose(answer) != 0);
}

/* It runs before `main`, with the same arguments, so that every program that imports scenes can be its own child. */
__attribute__((constructor)) static void convert_if_child(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], converter_command) == 0)
        convert_in_child(argv[2]);
}

/* Passes on the answer's sources, warnings and error, and leaves only the .glb in it. */
static bool take_answer(struct loader *loader, struct bytes *answer)
{
    const char *text = (char *)answer->data, *end = text + answer->size;
    for (; text < end && *text != FIELD_SCENE; text += strlen(text) + 1) {
        if (*text == FIELD_ERROR)
            return fail(loader->error, "%s", text + 1);
        if (*text == FIELD_SOURCE)
            document_add_source(loader->document, text + 1);
        else
            warn(loader->warnings, "%s", text + 1);
    }
    if (end - text <= 2)
        return loader_fail(
            loader,
            "is damaged: reading it crashed, or took far more time or memory than its size calls for; export it again");
    answer->size = end - (text + 2);
    memmove(answer->data, text + 2, answer->size);
    return true;
}

bool foreign_convert(struct loader *loader, struct bytes *file)
{
    int descriptor = memfd_create("scene", MFD_CLOEXEC);
    if (descriptor < 0)
        return fail_system(loader->error, "%s: cannot start a process to read it: %s", loader->document->path,
                           strerror(errno));
    free(file->data);
    *file = (struct bytes){0};
    pid_t child;
    const char *const words[] = {"/proc/self/exe", converter_command, loader->document->path, NULL};
    bool converted = process_start(words, descriptor, &child, loader->error);
    while (converted && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    char *path = text_format("/proc/self/fd/%d", descriptor);
    converted = converted && file_read(path, SIZE_MAX - 1, file, loader->error) && take_answer(loader, file);
    free(path);
    close(descriptor);
    return converted;
}
