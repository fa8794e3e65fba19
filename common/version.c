#include "common/version.h"

#define BUILD_NAME LIGHTFARM_VERSION " (source " SOURCE_HASH ")"

_Static_assert(sizeof BUILD_NAME <= BUILD_NAME_SIZE, "the build's name is too long");
const char build_name[BUILD_NAME_SIZE] = BUILD_NAME;
