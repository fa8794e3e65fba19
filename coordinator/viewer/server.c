#include "coordinator/viewer/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { TOKEN_LENGTH = 32, LONGEST_HOST = 256, MOST_CONNECTIONS = 128, HEADER_BYTES = 16 << 10, IDLE_SECONDS = 15 };

struct server {
    struct MHD_Daemon *daemon;
    char token[TOKEN_LENGTH + 1];
    char host[LONGEST_HOST];     /* that it was told to listen on */
    char own_name[LONGEST_HOST]; /* of the machine, if it listens on all its addresses */
    char *url;
    struct reply (*answer)(void *context, const struct request *request);
    void *context;
};

struct upload {
    char text[LONGEST_BODY + 1];
    size_t size;
};

struct reply reply_text(unsigned status, const char *text)
{
    char *line = text_format("%s\n", text);
    return (struct reply){status, "text/plain; charset=utf-8", {(unsigned char *)line, strlen(line)}};
}

/* Splits "HOST:PORT", "[HOST]:PORT" or "HOST", and returns the port; NULL if the host is too long. */
static const char *split_address(const char *address, char host[LONGEST_HOST])
{
    bool bracketed = *address == '[';
    const char *start = address + bracketed, *end = start + strcspn(start, bracketed ? "]" : ":");
    if (end - start >= LONGEST_HOST)
        return NULL;
    snprintf(host, LONGEST_HOST, "%.*s", (int)(end - start), start);
    end += *end == ']';
    return end + (*end == ':');
}

/* Guards against DNS rebinding: a hostile site may have pointed any other name at this machine. The port is ignored,
 * since a tunnel may change it. */
static bool is_our_host(const struct server *server, const char *header)
{
    char host[LONGEST_HOST];
    struct in6_addr number;
    if (!header || !split_address(header, host) || !*host)
        return false;
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, server->host) == 0
           || strcasecmp(host, server->own_name) == 0 || inet_pton(AF_INET, host, &number) == 1
           || inet_pton(AF_INET6, host, &number) == 1;
}

static bool is_our_origin(const char *origin, const char *host)
{
    const char *scheme_end = origin ? strstr(origin, "://") : NULL;
    return !origin || (scheme_end && strcasecmp(scheme_end + strlen("://"), host) == 0);
}

/* Whether the first part of the path is the token. Compares in constant time. */
static bool has_token(const struct server *server, const char *url)
{
    if (*url != '/' || strcspn(url + 1, "/") != TOKEN_LENGTH)
        return false;
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        difference |= url[i + 1] ^ server->token[i];
    return difference == 0;
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Checks a request's headers. Returns a refusal or a redirection, or a status of 0 if the request may go on. */
static struct reply check_request(const struct server *server, struct MHD_Connection *connection, const char *url,
                                  const char *method)
{
    const char *host = header_of(connection, "Host"), *length = header_of(connection, "Content-Length");
    if (!is_our_host(server, host) || !is_our_origin(header_of(connection, "Origin"), host))
        return reply_text(MHD_HTTP_FORBIDDEN, "This server does not answer to that host or origin.");
    if (!has_token(server, url))
        return reply_text(MHD_HTTP_FORBIDDEN, "Open the whole address that lightfarm printed, with its token.");
    if (strcmp(method, "GET") != 0 && strcmp(method, "POST") != 0)
        return reply_text(MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET and POST are answered.");
    if (length && strtoull(length, NULL, 10) > LONGEST_BODY)
        return reply_text(MHD_HTTP_CONTENT_TOO_LARGE, "The request is too long.");
    if (!url[TOKEN_LENGTH + 1])
        return reply_text(MHD_HTTP_TEMPORARY_REDIRECT, "The address ends with a slash.");
    return (struct reply){0};
}

/* The location is relative, since a tunnel may change the host and the port. */
static void add_location(const struct server *server, struct MHD_Response *response)
{
    char *location = text_format("%s/", server->token);
    MHD_add_response_header(response, "Location", location);
    free(location);
}

static enum MHD_Result send_reply(const struct server *server, struct MHD_Connection *connection, struct reply reply)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                                    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
        {"Allow", "GET, POST"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.size, reply.body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(reply.body.data);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (reply.status == MHD_HTTP_TEMPORARY_REDIRECT)
        add_location(server, response);
    enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* Called for a request's headers, then for each piece of its body, then once more. */
static enum MHD_Result receive(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                               const char *version, const char *piece, size_t *piece_size, void **state)
{
    (void)version;
    const struct server *server = context;
    struct upload *upload = *state;
    if (!upload) {
        struct reply refusal = check_request(server, connection, url, method);
        if (refusal.status)
            return send_reply(server, connection, refusal);
        *state = allocate(1, sizeof *upload);
        return MHD_YES;
    }
    if (*piece_size > LONGEST_BODY - upload->size)
        return MHD_NO;
    if (*piece_size) {
        memcpy(upload->text + upload->size, piece, *piece_size);
        upload->size += *piece_size;
        *piece_size = 0;
        return MHD_YES;
    }
    struct request request = {url + TOKEN_LENGTH + 2, strcmp(method, "POST") == 0, upload->text};
    return send_reply(server, connection, server->answer(server->context, &request));
}

static void free_upload(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode why)
{
    (void)context, (void)connection, (void)why;
    free(*state);
}

static bool is_port(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static bool listen_on(struct server *server, const char *address, int *listener, struct error *error)
{
    snprintf(server->host, sizeof server->host, "127.0.0.1");
    const char *port = strchr(address, ':') ? split_address(address, server->host) : address;
    if (!is_port(port) || !*server->host)
        return fail(error, "--serve takes [HOST:]PORT, such as 8080, not '%s'", address);
    struct addrinfo *found;
    int fault = getaddrinfo(server->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        return fail(error, "--serve %s: %s", address, gai_strerror(fault));
    *listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool listening = setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0
                     && bind(*listener, found->ai_addr, found->ai_addrlen) == 0 && listen(*listener, SOMAXCONN) == 0;
    if (!listening) {
        error_set(error, FAULT_INPUT, "--serve %s: %s; port 0 takes any that is free", address, strerror(errno));
        close(*listener);
    }
    freeaddrinfo(found);
    return listening;
}

static bool name_url(struct server *server, int listener, struct error *error)
{
    uint64_t secret[2];
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    if (getentropy(secret, sizeof secret) != 0 || getsockname(listener, (struct sockaddr *)&bound, &size) != 0
        || getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) != 0)
        return fail_system(error, "the viewer cannot be served: %s", strerror(errno));
    snprintf(server->token, sizeof server->token, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    if (strcmp(server->host, "0.0.0.0") == 0 || strcmp(server->host, "::") == 0)
        gethostname(server->own_name, sizeof server->own_name - 1);
    const char *host = *server->own_name ? server->own_name : server->host;
    bool bracketed = strchr(host, ':');
    server->url =
        text_format("http://%s%s%s:%s/%s/", bracketed ? "[" : "", host, bracketed ? "]" : "", port, server->token);
    return true;
}

/* With epoll, the library misses a close that comes with the request, and keeps the connection until it idles out.
 * Without ITC, it does not hear a stop while it has all the connections that it may. */
static bool start_daemon(struct server *server, int listener, struct error *error)
{
    server->daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, receive, server,
                         MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, free_upload, NULL,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                         (size_t)HEADER_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    return server->daemon || fail_system(error, "the viewer's server cannot be started");
}

struct server *server_start(const char *address, struct reply (*answer)(void *context, const struct request *request),
                            void *context, struct error *error)
{
    struct server *server = allocate(1, sizeof *server);
    *server = (struct server){.answer = answer, .context = context};
    int listener;
    if (listen_on(server, address, &listener, error)) {
        if (name_url(server, listener, error) && start_daemon(server, listener, error))
            return server;
        close(listener);
    }
    server_stop(server);
    return NULL;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server->url);
    free(server);
}
