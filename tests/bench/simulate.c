/* Simulates a large farm. The scheduler and its merging are the real ones, charged at the CPU time that they take
 * here; the devices and the network are models.
 *
 *     simulate [GPUS [TEXELS [SAMPLES [TARGET_ERROR [MPATHS_A_SECOND [GBITS_A_SECOND]]]]]]
 *
 * covers tracing alone. simulate_command.h has the form that covers a whole command. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "common/parallel.h"
#include "tests/bench/simulate_command.h"
#include "tests/schedule/simulation.h"

enum { GPUS, TEXELS, SAMPLES, TARGET_ERROR, SPEED, LINK, FIGURES };

static void print_results(const struct simulation *simulation)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double seconds = simulation->now, memory = 1024.0 * (double)usage.ru_maxrss;
    printf("  tracing       %.1f s\n", seconds);
    printf("  efficiency    %.1f%%\n", 100 * simulation_efficiency(simulation));
    printf("  leases        %.0f a second\n", (double)simulation->leases / seconds);
    printf("  coordinator   %.0f MB/s in, %.0f MB/s out, busy %.0f%% of the time\n",
           (double)simulation->bytes_in / seconds / 1e6, (double)simulation->bytes_out / seconds / 1e6,
           100 * simulation->coordinator_seconds / seconds);
    printf("  its memory    %.2f GB, %.0f bytes a texel, with no checkpoint under way\n", memory / 1e9,
           memory / simulation->layout.texel_count);
}

int main(int count, char **words)
{
    parallel_set_threads(1); /* Only this thread's time is charged. */
    if (count > 1 && strcmp(words[1], "command") == 0)
        return simulate_command(count - 2, words + 2);
    double figures[FIGURES] = {256, 1e8, 65536, 0, 500, 100};
    for (int i = 1; i < count; i++)
        if (i > FIGURES || !((figures[i - 1] = strtod(words[i], NULL)) > 0 || i - 1 == TARGET_ERROR)) {
            fputs("usage: simulate [GPUS [TEXELS [SAMPLES [TARGET_ERROR [MPATHS_A_SECOND [GBITS_A_SECOND]]]]]]\n"
                  "       " SIMULATE_COMMAND_USAGE "\n",
                  stderr);
            return 2;
        }
    printf("SIMULATED: %.0f GPUs of %.0f Mpaths/s, %.0f texels, %.0f samples, target error %g, %g Gb/s\n",
           figures[GPUS], figures[SPEED], figures[TEXELS], figures[SAMPLES], figures[TARGET_ERROR], figures[LINK]);

    struct simulation simulation;
    simulation_create(&simulation, &(uint32_t){(uint32_t)figures[TEXELS]}, 1, 0);
    simulation.work.samples = (uint32_t)figures[SAMPLES];
    simulation.work.target_error = (float)figures[TARGET_ERROR];
    simulation_use_network(&simulation, POLL_LATENCY, figures[LINK] * 1e9 / 8);
    for (uint32_t i = 0; i < (uint32_t)figures[GPUS]; i++) /* no two alike: within 10% of the speed */
        simulation_add(
            &simulation, 1,
            (struct device){.speed = figures[SPEED] * 1e6 * (1 + 0.1 * sin(i)), .depth = 3, .least_paths = 1 << 22});
    simulation_begin(&simulation, NULL, 0);
    simulation_run(&simulation, INFINITY);
    print_results(&simulation);
    simulation_free(&simulation);
    return 0;
}
