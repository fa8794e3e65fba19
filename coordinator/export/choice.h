/* A flag's word as one of a list of names. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Sets the word's index. A NULL among the names is no choice. */
bool choice_parse(const char *flag, const char *word, const char *const *names, size_t count, unsigned *index,
                  struct error *error);
