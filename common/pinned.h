/* Arrays that a thread which has hung may still read, should it ever wake. Their owners leave them allocated. */
#pragma once

void pin_array(const void *array);

/* As free, but for a pinned array, which stays until the process ends. */
void free_unless_pinned(void *array);
