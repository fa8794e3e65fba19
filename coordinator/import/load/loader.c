#include "coordinator/import/load/loader.h"

bool loader_has_room(const struct loader *loader, size_t size)
{
    return loader->document->binary.size + size <= LARGEST_SCENE
           || loader_fail(loader,
                          "holds over %u bytes with its buffers and images, which is the limit; split it, or scale its "
                          "textures down",
                          LARGEST_SCENE);
}
