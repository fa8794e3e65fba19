/* Rewrites OBJ and MTL text into the forms that assimp reads rightly. Each takes text that a zero ends. */
#pragma once

#include <jansson.h>

#include "common/memory.h"

struct bytes wavefront_tidy_scene(struct bytes file);

/* Also adds the name of each material as a key of `names`. */
struct bytes wavefront_tidy_library(struct bytes file, json_t *names);
