/* The release number, and the name by which ranks compare their builds. */
#pragma once

#define LIGHTFARM_VERSION "2.0.0"

/* The release and a hash of the source that it was built from, padded with zeros. Ranks compare these bytes. The
 * size must never change, or two releases could not detect that they differ. */
enum { BUILD_NAME_SIZE = 32 };
extern const char build_name[BUILD_NAME_SIZE];
