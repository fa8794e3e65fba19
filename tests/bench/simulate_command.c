/* Prints a table with a row for each farm. A farm that is given as the timeline of a real bake on several ranks gets
 * two rows: the real times, and the simulated ones for as many hosts. */
#include "tests/bench/simulate_command.h"

#include <stdio.h>
#include <string.h>

#include "common/clock.h"
#include "tests/schedule/replay.h"
#include "tests/schedule/simulation.h"

enum { MOST_HOSTS = 1 << 16 };

struct farm_table {
    struct recording recording;
    struct command_times alone; /* as recorded */
    double one_host_seconds;    /* simulated, which the speed-ups are over */
    struct farm_model farm;
    double launch;
};

/* Times what a dispatcher does to a large task. The best of a few tries leaves out this host's other work. */
static double copied_bytes_per_second(void)
{
    enum { SIZE = 64 << 20, TRIES = 4 };
    struct task_data data = {{{memset(allocate(SIZE, 1), 1, SIZE), SIZE}}};
    double best = INFINITY;
    for (int i = 0; i < TRIES; i++) {
        double start = clock_seconds();
        free(task_data_pack(&data).data);
        best = fmin(best, clock_seconds() - start);
    }
    task_data_free(&data);
    return SIZE / best;
}

static void print_heading(const struct farm_table *table)
{
    int columns = 10;
    printf("Hosts of %u threads; times in seconds; kinds of task as in enum task_kind\n\n", table->farm.threads);
    printf("| Hosts | Launch | Rank 0 alone, before | Awaiting the guide |");
    for (int kind = 0; kind < MOST_TASK_KINDS; kind++)
        if (table->alone.tasks[kind] > 0)
            columns++, printf(" Tasks %d |", kind);
    printf(" Tracing | Awaiting the diagnosis | Rank 0 alone, after | Awaiting the save | Whole | Speed-up |\n|");
    while (columns--)
        printf(" --- |");
    putchar('\n');
}

static void print_row(const struct farm_table *table, unsigned hosts, const char *origin, struct command_times times)
{
    printf("| %u, %s | %.2f | %.2f | %.2f |", hosts, origin, times.launch,
           times.alone_before + times.lanes[LANE_CHARTS], times.lanes[LANE_GUIDE]);
    for (int kind = 0; kind < MOST_TASK_KINDS; kind++)
        if (table->alone.tasks[kind] > 0)
            printf(" %.2f |", times.tasks[kind]);
    printf(" %.2f | %.2f | %.2f | %.2f | %.2f | %.2f |\n", times.tracing, times.lanes[LANE_DIAGNOSIS],
           times.alone_after, times.lanes[LANE_SAVE], times.whole, table->one_host_seconds / times.whole);
    fflush(stdout);
}

static void print_simulated(struct farm_table *table, unsigned hosts, double launch)
{
    table->farm.hosts = hosts;
    print_row(table, hosts, "SIMULATED", replayed_times(&table->recording, &table->farm, launch));
}

static bool print_comparison(struct farm_table *table, const char *path, struct error *error)
{
    struct recording real;
    bool fits = recording_read(path, &real, error)
                && (real.threads == table->farm.threads
                    || fail(error, "%s: rank 0 had %u threads, and not %u; give each bake the same --threads", path,
                            real.threads, table->farm.threads));
    if (fits) {
        struct command_times times = recorded_times(&real);
        print_row(table, real.ranks, "real", times);
        print_simulated(table, real.ranks, times.launch);
    }
    recording_free(&real);
    return fits;
}

/* Returns whether the word is the prefix and then a positive number. */
static bool read_figure(const char *word, const char *prefix, double *figure)
{
    char *end;
    if (strncmp(word, prefix, strlen(prefix)) != 0)
        return false;
    *figure = strtod(word + strlen(prefix), &end);
    return !*end && *figure > 0;
}

static bool take_word(struct farm_table *table, const char *word, struct error *error)
{
    double figure;
    if (read_figure(word, "gbits=", &figure))
        table->farm.bytes_per_second = figure * 1e9 / 8;
    else if (read_figure(word, "launch=", &figure))
        table->launch = figure;
    else if (read_figure(word, "", &figure) && figure >= 1 && figure <= MOST_HOSTS)
        print_simulated(table, (unsigned)figure, figure >= 2 ? table->launch : table->alone.launch);
    else
        return print_comparison(table, word, error);
    return true;
}

int simulate_command(int count, char **words)
{
    struct error error;
    struct farm_table table = {.launch = 0.5};
    bool sound = (count >= 2 || fail(&error, "usage: " SIMULATE_COMMAND_USAGE))
                 && recording_read(words[0], &table.recording, &error)
                 && (table.recording.ranks == 1 || fail(&error, "%s: must be of a bake on one rank", words[0]));
    if (sound) {
        table.alone = recorded_times(&table.recording);
        table.farm =
            (struct farm_model){1, table.recording.threads, POLL_LATENCY, 100e9 / 8, copied_bytes_per_second()};
        struct command_times one = replayed_times(&table.recording, &table.farm, table.alone.launch);
        table.one_host_seconds = one.whole;
        print_heading(&table);
        print_row(&table, 1, "real", table.alone);
        print_row(&table, 1, "SIMULATED", one);
    }
    for (int i = 1; sound && i < count; i++)
        sound = take_word(&table, words[i], &error);
    recording_free(&table.recording);
    if (!sound)
        fprintf(stderr, "%s\n", error.message);
    return sound ? 0 : 2;
}
