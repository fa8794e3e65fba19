/* Large arrays that a stage needs again and again, such as those of each page. Mapping fresh memory for each would
 * fault every page of it, so freed ones are kept for reuse until the stage ends. Any thread may call these. */
#pragma once

#include <stddef.h>

/* Returns zeroed memory, as allocate does, which only scratch_free may free. */
void *scratch_allocate(size_t count, size_t size);
void scratch_free(void *memory);

/* Gives what is kept back to the system. */
void scratch_trim(void);
