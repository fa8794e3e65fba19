/* The formats of scenes, by their files' names. */
#pragma once

#include "common/error.h"

/* Whether it is one that Lightfarm reads. */
bool format_is_scene(const char *path);

/* Fails for one that is well known and that Lightfarm does not read, and says what to do with it. */
bool format_check(const char *path, struct error *error);
