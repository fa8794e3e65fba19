#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/foreign/obj.h"
#include "coordinator/import/load/resource.h"

enum { LARGEST_LIBRARY = 64 << 20 };

struct assimp_files {
    struct aiFileIO calls;
    struct conversion *conversion;
    const char *scene_name;
    struct bytes scene;
};

struct open_file {
    struct aiFile calls;
    FILE *stream;
    size_t size;
};

static size_t read_items(struct aiFile *file, char *into, size_t size, size_t count)
{
    return fread(into, size, count, ((struct open_file *)file)->stream);
}

static size_t tell(struct aiFile *file)
{
    return ftell(((struct open_file *)file)->stream);
}

static size_t size_of(struct aiFile *file)
{
    return ((struct open_file *)file)->size;
}

static enum aiReturn seek(struct aiFile *file, size_t offset, enum aiOrigin origin)
{
    int whence = origin == aiOrigin_SET ? SEEK_SET : origin == aiOrigin_CUR ? SEEK_CUR : SEEK_END;
    return fseek(((struct open_file *)file)->stream, (long)offset, whence) == 0 ? aiReturn_SUCCESS : aiReturn_FAILURE;
}

/* Returns nothing unless this is a .mtl file with materials, since assimp would otherwise open any file that the
 * scene names. */
static struct bytes read_library(struct conversion *conversion, const char *name)
{
    struct loader *loader = conversion->loader;
    char *path = resource_find(loader->document->path, name);
    struct bytes file = {0}, library = {0};
    if (resource_has_extension(path, ".mtl")) {
        document_add_source(loader->document, path);
        file_read(path, LARGEST_LIBRARY, &file, loader->error);
    }
    if (file.data && strcasestr((char *)file.data, "newmtl")) {
        size_t folder = strlen(name);
        while (folder && !strchr("/\\", name[folder - 1]))
            folder--;
        library = without_byte_order_mark(file);
        struct error fault;
        if (!mtl_sanitise(path, text_format("%.*s", (int)folder, name), &library, conversion->described, &fault)
            && !conversion->library_fault.fault)
            conversion->library_fault = fault;
    } else if (!conversion->missing_library)
        conversion->missing_library = text_format("%s", name);
    free(file.data);
    free(path);
    return library;
}

static struct aiFile *open_file(struct aiFileIO *calls, const char *name, const char *mode)
{
    (void)mode;
    struct assimp_files *files = (struct assimp_files *)calls;
    struct bytes bytes = strcmp(name, files->scene_name) == 0 ? files->scene : read_library(files->conversion, name);
    if (!bytes.data)
        return NULL;
    struct open_file file = {{.ReadProc = read_items, .TellProc = tell, .FileSizeProc = size_of, .SeekProc = seek},
                             fmemopen(bytes.data, bytes.size, "r"),
                             bytes.size};
    return duplicate(&file, 1, sizeof file);
}

static void close_file(struct aiFileIO *calls, struct aiFile *file)
{
    (void)calls;
    fclose(((struct open_file *)file)->stream);
    free(file);
}

bool conversion_read(struct conversion *conversion, struct bytes file)
{
    struct loader *loader = conversion->loader;
    const char *path = loader->document->path, *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (!conversion_sanitise(loader, &file))
        return false;
    struct assimp_files files = {{open_file, close_file, NULL}, conversion, name, file};
    conversion->scene = aiImportFileEx(name, aiProcess_ValidateDataStructure, &files.calls);
    if (conversion->library_fault.fault)
        return fail(loader->error, "%s", conversion->library_fault.message);
    if (!conversion->scene || !conversion->scene->mRootNode || !conversion_triangulate(conversion))
        return loader_fail(loader, "cannot be read (%.300s); export it again, or as .glb", aiGetErrorString());
    return true;
}
