/* An HTTP server that answers only requests with its secret token, which is the first part of every path. */
#pragma once

#include "common/memory.h"

enum { LONGEST_BODY = 1024 };

struct request {
    const char *path; /* after the token and its slash */
    bool posted;      /* POST; else GET */
    const char *body; /* with a closing zero */
};

struct reply {
    unsigned status;
    const char *type;
    struct bytes body; /* which the server frees */
};

struct server;

/* `address` is "[HOST:]PORT"; the host is loopback unless given, and port 0 is any that is free. `answer` is called
 * on the server's one thread. NULL on failure. */
struct server *server_start(const char *address, struct reply (*answer)(void *context, const struct request *request),
                            void *context, struct error *error);
const char *server_url(const struct server *server);
void server_stop(struct server *server);

/* A status with a line of text. */
struct reply reply_text(unsigned status, const char *text);
