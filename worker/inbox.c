#include "worker/inbox.h"

#include <pthread.h>

#include "common/course.h"
#include "common/memory.h"

struct ticket {
    struct ticket *next;
    struct lease *lease;
    size_t item_answer_size;
    struct course course;
    uint32_t count, taken, finished; /* items, of the stage in hand */
};

struct inbox {
    struct worker_options options;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct ticket *first;
    struct error failure;
    bool closed;
};

struct inbox *inbox_create(const struct worker_options *options)
{
    struct inbox *inbox = allocate(1, sizeof *inbox);
    inbox->options = *options;
    pthread_mutex_init(&inbox->lock, NULL);
    pthread_cond_init(&inbox->changed, NULL);
    return inbox;
}

static struct ticket **link_to(struct inbox *inbox, const struct ticket *ticket)
{
    struct ticket **link = &inbox->first;
    while (*link != ticket)
        link = &(*link)->next;
    return link;
}

void inbox_add(struct inbox *inbox, struct lease *lease, uint32_t layers)
{
    struct ticket *ticket = allocate(1, sizeof *ticket);
    *ticket = (struct ticket){.lease = lease, .count = lease->terms.item_count};
    ticket->course = course_begin(lease, layers);
    struct lease_terms one_item = lease->terms;
    one_item.item_count = 1;
    ticket->item_answer_size = lease_answer_size(&one_item, layers);
    lease->answer = reallocate(lease->answer, lease->terms.item_count, ticket->item_answer_size);
    lease->rays = (struct ray_counts){0};

    pthread_mutex_lock(&inbox->lock);
    *link_to(inbox, NULL) = ticket;
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
}

static struct ticket *first_untaken(const struct inbox *inbox)
{
    struct ticket *ticket = inbox->closed ? NULL : inbox->first;
    while (ticket && ticket->taken == ticket->count)
        ticket = ticket->next;
    return ticket;
}

/* What is left is cut evenly, so that no portion is a mere remainder. */
static struct portion cut_portion(struct ticket *ticket, struct portion_size limit)
{
    const struct lease *lease = ticket->lease;
    uint32_t most = lease->terms.kind == LEASE_CULLING ? limit.paths : limit.paths / lease->terms.sample_count;
    most = most < 1 ? 1 : most < limit.items ? most : limit.items;
    uint32_t left = ticket->count - ticket->taken, portions = (left - 1) / most + 1;
    struct portion portion = {ticket, lease->terms, lease->items + ticket->taken,
                              (char *)lease->answer + ticket->taken * ticket->item_answer_size};
    portion.terms.item_count = (left - 1) / portions + 1;
    ticket->taken += portion.terms.item_count;
    return portion;
}

bool inbox_take(struct inbox *inbox, struct portion_size limit, bool wait, struct portion *portion)
{
    pthread_mutex_lock(&inbox->lock);
    struct ticket *ticket;
    while (!(ticket = first_untaken(inbox)) && wait && !inbox->closed)
        pthread_cond_wait(&inbox->changed, &inbox->lock);
    if (ticket)
        *portion = cut_portion(ticket, limit);
    pthread_mutex_unlock(&inbox->lock);
    return ticket != NULL;
}

static void free_ticket(struct ticket *ticket)
{
    course_free(&ticket->course);
    free(ticket);
}

/* The next stage of a course keeps its place in the queue. */
static void end_stage(struct inbox *inbox, struct ticket *ticket, const struct error *failure)
{
    struct lease *lease = ticket->lease;
    bool goes_on = !failure && course_go_on(&ticket->course, lease);
    pthread_mutex_lock(&inbox->lock);
    if (goes_on) {
        ticket->count = lease->terms.item_count;
        ticket->taken = ticket->finished = 0;
        pthread_cond_broadcast(&inbox->changed);
    } else {
        *link_to(inbox, ticket) = ticket->next;
    }
    pthread_mutex_unlock(&inbox->lock);

    if (!goes_on) {
        free_ticket(ticket);
        inbox->options.answered(inbox->options.context, lease, failure);
    }
}

void inbox_finish(struct inbox *inbox, const struct portion *portion, struct ray_counts rays)
{
    struct ticket *ticket = portion->ticket;
    struct lease *lease = ticket->lease;
    pthread_mutex_lock(&inbox->lock);
    lease->rays.closest += rays.closest;
    lease->rays.shadow += rays.shadow;
    lease->rays.cache_hits += rays.cache_hits;
    lease->rays.steps += rays.steps;
    ticket->finished += portion->terms.item_count;
    bool ended = ticket->finished == ticket->count && !inbox->closed;
    const struct error *failure = inbox->failure.fault ? &inbox->failure : NULL;
    pthread_mutex_unlock(&inbox->lock);
    if (ended)
        end_stage(inbox, ticket, failure);
}

void inbox_fail(struct inbox *inbox, const struct error *failure)
{
    pthread_mutex_lock(&inbox->lock);
    if (!inbox->failure.fault)
        inbox->failure = *failure;
    pthread_mutex_unlock(&inbox->lock);
}

bool inbox_has_failed(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    bool failed = inbox->failure.fault;
    pthread_mutex_unlock(&inbox->lock);
    return failed;
}

void inbox_close(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->closed = true;
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
}

void inbox_destroy(struct inbox *inbox)
{
    while (inbox->first) {
        struct ticket *ticket = inbox->first;
        inbox->first = ticket->next;
        lease_destroy(ticket->lease);
        free_ticket(ticket);
    }
    pthread_mutex_destroy(&inbox->lock);
    pthread_cond_destroy(&inbox->changed);
    free(inbox);
}
