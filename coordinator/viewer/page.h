/* The files of page/, which are built into the program. */
#pragma once

#include "coordinator/viewer/server.h"

/* "" is the page itself. */
struct reply page_file(const char *name);
