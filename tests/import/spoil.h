/* Random damage that leaves a glTF's JSON well formed, and so reaches past the parser. */
#pragma once

#include "common/memory.h"

/* A number below `count`. The state is nrand48's. */
size_t pick(unsigned short state[3], size_t count);

/* The text with one value changed, owned by the caller. NULL if it is no JSON with values. */
char *spoil_json(struct bytes text, unsigned short state[3]);
