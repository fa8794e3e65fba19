/* The host's side of one connection from an editor: it takes a request, runs its command and sends the result. */
#pragma once

#include "common/error.h"

/* Returns false if the request could not be served. The exit status of its command goes to the client alone. */
bool remote_session(struct error *error);
