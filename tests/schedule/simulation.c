#include "tests/schedule/simulation.h"

#include <time.h>

#include "common/multipass.h"

static const double review_seconds = 0.02, longest_delay = 5;

/* A lease, from when it is sent until its answer is taken in. */
struct lease_in_flight {
    struct lease *lease;
    uint32_t worker;
    double answered, seconds;
};

/* SplitMix64's finaliser, as a number from 0 to 1. */
static double fraction_of(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)((bits ^ bits >> 31) >> 11) / 0x1p53;
}

static double roll(struct simulation *simulation)
{
    return fraction_of(simulation->fault_rates.seed += 0x9e3779b97f4a7c15);
}

static float noise_of(const struct simulation *simulation, uint32_t index)
{
    uint32_t stop = simulation->stops[(int)(fraction_of(index / TILE_AREA) * STOP_QUANTILES)];
    float samples =
        (2 * stop > simulation->work.samples ? 4.0f : 0.75f) * (float)stop; /* that bring it to the target */
    return stop ? simulation->work.target_error * sqrtf(samples) : (float)fraction_of(index);
}

/* About 1 lux, with sums that round differently in any other order. */
static vec4 pass_light(uint32_t index, float noise, uint32_t first, uint32_t count)
{
    float sum = (float)(count * (0.9 + 0.2 * fraction_of((uint64_t)index << 32 | first)));
    return with_w(splat(sum), count == pass_size(first) ? (float)count * noise * noise : 0);
}

static vec4 light(uint32_t index, float noise, const struct lease_spec *spec)
{
    vec4 sum = {0};
    for (uint32_t first = spec->first_sample, end = first + spec->sample_count; first < end; first += pass_size(first))
        sum = plus4(sum,
                    pass_light(index, noise, first, end - first < pass_size(first) ? end - first : pass_size(first)));
    return sum;
}

/* Every other texel has its noise in the bounced light, and so may be steady, which shows in its sums. */
static void write_row(vec4 *row, struct lease_item item, float noise, const struct lease_spec *spec)
{
    row[TERM_DIRECT] = light(item.index, noise, spec);
    row[TERM_DIRECT].x += 0.01f * (float)item.light_halvings;
    if (spec->kind == LEASE_TEXELS && item.index % 2) {
        row[TERM_BOUNCED].w = row[TERM_DIRECT].w;
        row[TERM_DIRECT].w = 0;
    }
}

static void answer_stage(const struct simulation *simulation, struct lease *lease)
{
    const struct lease_spec *spec = &lease->spec;
    uint32_t row = spec->kind == LEASE_PROBES ? PROBE_TERMS : BASIC_TERMS;
    free(lease->answer);
    lease->answer = allocate(lease_answer_size(spec, 0), 1);
    for (size_t i = 0; i < spec->item_count; i++) {
        uint32_t index = lease->items[i].index;
        if (spec->kind == LEASE_CULLING)
            ((uint8_t *)lease->answer)[i] =
                index >= (uint32_t)spec->view.position.x && index < (uint32_t)spec->view.position.y;
        else
            write_row((vec4 *)lease->answer + i * row, lease->items[i], noise_of(simulation, index), spec);
    }
}

/* Returns how many seconds that takes the device. Each path counts as a ray. */
static double answer(const struct simulation *simulation, const struct device *device, struct lease *lease)
{
    double work = 0, texels = 0;
    struct multipass multipass = multipass_begin(lease, 0);
    do {
        answer_stage(simulation, lease);
        work += fmax(lease->spec.item_count * item_work(lease->spec.sample_count), (double)device->least_paths);
        texels += lease->spec.item_count;
        lease->rays.closest += (uint64_t)lease->spec.item_count * lease->spec.sample_count;
    } while (multipass_advance(&multipass, lease));
    multipass_free(&multipass);
    return work / device->speed + texels * device->texel_seconds;
}

void simulation_create(struct simulation *simulation, const uint32_t *pages, size_t page_count, uint32_t probes)
{
    *simulation = (struct simulation){.progress.bright_path = -1};
    struct layout *layout = &simulation->layout;
    for (uint32_t page = 0; page < page_count; page++) {
        APPEND(layout->tiles, layout->tile_count,
               (struct tile){.page = page, .first_texel = layout->texel_count, .texel_count = pages[page]});
        layout->texel_count += pages[page];
    }
    sums_create(&simulation->progress.texels, layout->texel_count, BASIC_TERMS);
    sums_create_for_probes(&simulation->progress.probes, probes);
    simulation->survey = (struct survey){allocate(layout->texel_count, sizeof(struct texel_validity)),
                                         .valid_probes = allocate(probes, 1)};
    simulation->work =
        (struct workload){&simulation->progress, layout, &simulation->survey, &simulation->culling, .samples = 1024};
}

void simulation_add(struct simulation *simulation, uint32_t count, struct device device)
{
    for (uint32_t i = 0; i < count; i++)
        APPEND(simulation->devices, simulation->device_count, device);
}

void simulation_use_network(struct simulation *simulation, double latency, double bytes_per_second)
{
    simulation->latency = latency;
    simulation->bytes_per_second = bytes_per_second;
    simulation->message_seconds = 5e-6;
}

static void end_run(struct simulation *simulation)
{
    while (simulation->flight_count)
        lease_destroy(simulation->flights[--simulation->flight_count].lease);
    schedule_free(&simulation->schedule);
}

void simulation_begin(struct simulation *simulation, const struct view *views, size_t view_count)
{
    end_run(simulation);
    for (uint32_t i = 0; i < simulation->device_count; i++)
        simulation->devices[i].joined = false;
    schedule_create(&simulation->schedule, &simulation->work, views, view_count, simulation->device_count);
    simulation->work.priority_order = (struct priority_order){0};
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void charge(struct simulation *simulation, double since)
{
    double seconds = simulation->message_seconds ? simulation->message_seconds + processor_seconds() - since : 0;
    simulation->now += seconds;
    simulation->coordinator_seconds += seconds;
}

/* Returns when so many bytes, ready at `start`, arrive. */
static double cross(const struct simulation *simulation, double *free_at, double start, size_t bytes)
{
    double seconds = simulation->bytes_per_second ? (double)bytes / simulation->bytes_per_second : 0;
    return link_cross(free_at, start, seconds) + simulation->latency;
}

static void send_lease(struct simulation *simulation, struct lease *lease, uint32_t worker)
{
    struct device *device = &simulation->devices[worker];
    const struct fault_rates *fault_rates = &simulation->fault_rates;
    size_t bytes = lease_items_size(&lease->spec, 0);
    double start = fmax(device->free_at, cross(simulation, &simulation->outbound_free, simulation->now, bytes));
    if (simulation->watch)
        simulation->watch(simulation->context, lease, worker);
    device->free_at = start + answer(simulation, device, lease);
    free(lease->items); /* as a coordinator does once they are sent */
    lease->items = NULL;
    if (device->free_at > device->freezes && start < device->thaws)
        device->free_at += device->thaws - fmax(start, device->freezes);

    struct lease_in_flight flight = {lease, worker, device->free_at, device->free_at - start};
    if (roll(simulation) < fault_rates->delay)
        flight.answered += longest_delay * roll(simulation);
    if ((worker && roll(simulation) < fault_rates->loss) || (device->dies && flight.answered > device->dies))
        flight.answered = INFINITY;
    APPEND(simulation->flights, simulation->flight_count, flight);
    simulation->leases++;
    simulation->bytes_out += bytes;
}

static void send_leases(struct simulation *simulation)
{
    for (uint32_t worker;;) {
        double since = processor_seconds();
        struct lease *lease = schedule_next(&simulation->schedule, simulation->now, &worker);
        charge(simulation, since);
        if (!lease)
            return;
        send_lease(simulation, lease, worker);
    }
}

static void take_in(struct simulation *simulation, struct lease_in_flight flight)
{
    struct lease *lease = flight.lease;
    struct device *device = &simulation->devices[flight.worker];
    size_t bytes = lease_answer_size(&lease->spec, 0);
    uint64_t paths = simulation->progress.paths;
    simulation->now = fmax(simulation->now, cross(simulation, &simulation->inbound_free, flight.answered, bytes));
    simulation->bytes_in += bytes;
    if (roll(simulation) < simulation->fault_rates.false_alarm) {
        schedule_lose(&simulation->schedule, flight.worker);
        device->joined = false;
        send_leases(simulation);
    }
    struct answer_header answer_header = {lease->spec.id, lease->rays, flight.seconds};
    double since = processor_seconds();
    do
        schedule_answer(&simulation->schedule, simulation->now, flight.worker, &answer_header, lease->answer);
    while (roll(simulation) < simulation->fault_rates.duplicate);
    charge(simulation, since);
    device->useful_seconds += (double)(simulation->progress.paths - paths) / device->speed;
    lease_destroy(lease);
}

static struct lease_in_flight *next_flight(const struct simulation *simulation)
{
    struct lease_in_flight *next = NULL;
    for (size_t i = 0; i < simulation->flight_count; i++)
        if (!next || simulation->flights[i].answered < next->answered)
            next = &simulation->flights[i];
    return next;
}

static void admit(struct simulation *simulation)
{
    for (uint32_t i = 0; i < simulation->device_count; i++) {
        struct device *device = &simulation->devices[i];
        if (!device->joined && device->joins <= simulation->now) {
            schedule_join(&simulation->schedule, i, device->depth, device->least_paths, device->least_items);
            device->joined = true;
        }
    }
}

bool simulation_run(struct simulation *simulation, double until)
{
    while (!simulation->progress.complete && simulation->now < until) {
        admit(simulation);
        send_leases(simulation);
        struct lease_in_flight *next = next_flight(simulation);
        if (!next || next->answered > simulation->now) {
            double since = processor_seconds();
            schedule_review(&simulation->schedule, simulation->now);
            charge(simulation, since);
            send_leases(simulation);
            next = next_flight(simulation);
        }
        if (!next || next->answered > simulation->now + review_seconds) {
            simulation->now += review_seconds;
            continue;
        }
        struct lease_in_flight flight = *next;
        *next = simulation->flights[--simulation->flight_count];
        take_in(simulation, flight);
    }
    return simulation->progress.complete;
}

double simulation_efficiency(const struct simulation *simulation)
{
    double done = 0, possible = 0;
    for (uint32_t i = 0; i < simulation->device_count; i++) {
        done += simulation->devices[i].useful_seconds * simulation->devices[i].speed;
        possible += simulation->now * simulation->devices[i].speed;
    }
    return done / possible;
}

void simulation_free(struct simulation *simulation)
{
    end_run(simulation);
    sums_free(&simulation->progress.texels);
    sums_free(&simulation->progress.probes);
    view_culling_free(&simulation->culling);
    free(simulation->survey.validities);
    free(simulation->survey.valid_probes);
    free(simulation->layout.tiles);
    free(simulation->flights);
    free(simulation->devices);
}
