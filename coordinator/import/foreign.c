#include "coordinator/import/foreign.h"

#include "common/file.h"

bool is_foreign(const char *path)
{
    return path_has_extension(path, ".obj") || path_has_extension(path, ".fbx") || path_has_extension(path, ".ply");
}

bool foreign_convert(struct loader *loader, struct bytes *file)
{
    (void)file;
    return loader_fail(loader, "is not glTF; export it as .glb");
}
