#include "common/mailbox.h"

#include "common/clock.h"
#include "common/memory.h"

struct letter {
    struct message message;
    struct letter *next;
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
    struct letter *letter = duplicate(&(struct letter){.message = message}, 1, sizeof *letter);
    pthread_mutex_lock(&mailbox->lock);
    *(mailbox->first ? &mailbox->last->next : &mailbox->first) = letter;
    mailbox->last = letter;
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
    struct letter *letter = mailbox->first;
    if (letter)
        mailbox->first = letter->next;
    pthread_mutex_unlock(&mailbox->lock);
    if (!letter)
        return false;
    *message = letter->message;
    free(letter);
    return true;
}

void mailbox_clear(struct mailbox *mailbox)
{
    for (struct message message; mailbox_take(mailbox, 0, &message);)
        message_release(&message);
}
