/* The connection to the client, on standard input and output. docs/remote.md gives the protocol. */
#pragma once

#include <jansson.h>

#include "common/memory.h"

/* Sends a line of JSON, and then `size` bytes. Takes the reference to `header`. */
bool channel_send(json_t *header, const void *data, size_t size, struct error *error);

/* Waits for a line of JSON, for however long. The caller owns the result, which is NULL on failure. */
json_t *channel_receive_json(struct error *error);

/* Fails if the client is silent for a minute, so that a dead connection does not keep the workspace locked. */
bool channel_receive(void *data, size_t size, struct error *error);

enum client_event { CLIENT_SILENT, CLIENT_CANCELLED, CLIENT_GONE };

/* Waits up to `seconds` for the client to do something while its command runs. */
enum client_event channel_wait(double seconds);
