#include "common/mailbox.h"

#include "common/clock.h"
#include "common/memory.h"

struct mailbox_node {
    struct message message;
    struct mailbox_node *next;
};

void mailbox_create(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER, .arrival = PTHREAD_COND_INITIALIZER};
}

void mailbox_destroy(struct mailbox *mailbox)
{
    mailbox_clear(mailbox);
    pthread_cond_destroy(&mailbox->arrival);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct message message)
{
    struct mailbox_node *node = duplicate(&(struct mailbox_node){.message = message}, 1, sizeof *node);
    pthread_mutex_lock(&mailbox->lock);
    *(mailbox->first ? &mailbox->last->next : &mailbox->first) = node;
    mailbox->last = node;
    pthread_cond_signal(&mailbox->arrival);
    pthread_mutex_unlock(&mailbox->lock);
}

bool mailbox_take(struct mailbox *mailbox, double seconds, struct message *message)
{
    struct timespec until = timespec_of(clock_seconds() + seconds);
    pthread_mutex_lock(&mailbox->lock);
    while (!mailbox->first && seconds > 0)
        if (pthread_cond_clockwait(&mailbox->arrival, &mailbox->lock, CLOCK_MONOTONIC, &until) != 0)
            break;
    struct mailbox_node *node = mailbox->first;
    if (node)
        mailbox->first = node->next;
    pthread_mutex_unlock(&mailbox->lock);
    if (!node)
        return false;
    *message = node->message;
    free(node);
    return true;
}

void mailbox_clear(struct mailbox *mailbox)
{
    for (struct message message; mailbox_take(mailbox, 0, &message);)
        message_release(&message);
}
