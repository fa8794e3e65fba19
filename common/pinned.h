/* Pins arrays that a hung thread may still read if it ever wakes, so that their owners leave them allocated. */
#pragma once

void pin_array(const void *array);

/* Frees the array unless it is pinned, in which case it stays until the process ends. */
void free_unless_pinned(void *array);
