/* Serves the files of page/, which are built into the program. */
#pragma once

#include "coordinator/viewer/server.h"

/* The name "" gives the page itself. */
struct reply page_file(const char *name);
