#include "coordinator/remote/channel.h"

#include <poll.h>
#include <unistd.h>

enum { SILENCE_SECONDS = 60 };

/* A negative time has no limit. */
static bool has_input(double seconds)
{
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, (int)(1000 * seconds)) > 0;
}

bool channel_send(json_t *header, const void *data, size_t size, struct error *error)
{
    bool sent = json_dumpf(header, stdout, JSON_ENSURE_ASCII) == 0 && putchar('\n') != EOF
                && (!size || fwrite(data, 1, size, stdout) == size) && fflush(stdout) == 0;
    json_decref(header);
    return sent || fail_system(error, "the connection was lost");
}

bool channel_receive(void *data, size_t size, struct error *error)
{
    for (size_t received = 0; received < size;) {
        ssize_t more = has_input(SILENCE_SECONDS) ? read(STDIN_FILENO, (char *)data + received, size - received) : 0;
        if (more <= 0)
            return fail_system(error, "the connection was lost");
        received += more;
    }
    return true;
}

/* It reads a byte at a time, since what follows the line belongs to the next message. */
static size_t read_line(void *buffer, size_t room, void *context)
{
    (void)room;
    return channel_receive(buffer, 1, context) && *(char *)buffer != '\n';
}

json_t *channel_receive_json(struct error *error)
{
    has_input(-1);
    json_error_t fault;
    json_t *value = json_load_callback(read_line, error, 0, &fault);
    if (!value && !error->fault)
        error_set(error, FAULT_INPUT, "the request is not a line of JSON: %s", fault.text);
    return value;
}

enum client_event channel_wait(double seconds)
{
    char text[64];
    if (!has_input(seconds))
        return CLIENT_SILENT;
    return read(STDIN_FILENO, text, sizeof text) > 0 ? CLIENT_CANCELLED : CLIENT_GONE;
}
