/* A queue of messages between threads. Posting never waits for the reader. */
#pragma once

#include <pthread.h>

#include "common/protocol.h"

struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t arrival;
    struct mailbox_node *first, *last;
};

void mailbox_create(struct mailbox *mailbox);
void mailbox_destroy(struct mailbox *mailbox);

/* Takes ownership of the message's data. */
void mailbox_post(struct mailbox *mailbox, struct message message);

/* Returns false if no message arrived within `seconds`. The caller releases the message. */
bool mailbox_take(struct mailbox *mailbox, double seconds, struct message *message);

/* Releases all queued messages. */
void mailbox_clear(struct mailbox *mailbox);
