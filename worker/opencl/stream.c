#include "worker/opencl/stream.h"

#include <assert.h>

/* Where the stream's own parameters stand in each kernel's list. */
enum { ARGUMENT_LAUNCH, ARGUMENT_FIRST_BUFFER };

static size_t pool_columns(const struct world *world)
{
    return world_has(world, FEATURE_LAYERS | FEATURE_PROBES) ? ALL_COLUMNS : COLUMN_AOVS;
}

/* The bytes of all the streams' buffers, for each path of a wave. It allows for the fragments' buffers to grow. */
static uint64_t bytes_per_path(const struct world *world)
{
    size_t item =
        sizeof(struct batch_item) + sizeof(struct fragment) * 2 * USUAL_FRAGMENTS + PROBE_TERMS * sizeof(vec4);
    return STREAM_COUNT * (pool_columns(world) * sizeof(vec4) + item / LEAST_ITEM_PATHS + 1);
}

/* A wave is large enough that its launches and its last few rays cost little, while each launch stays far too short to
 * trip a display's watchdog. The pools take a quarter of the device's memory at most, and leave the fragment cache its
 * share of the room. */
struct chunk_size stream_wave_size(const struct device_scene *scene, const struct world *world)
{
    enum { MOST_PATHS = 1 << 26 }; /* see ITEMS_PER_PATH_BITS */
    const struct device *device = &scene->device;
    double per_unit = device->has_ptx ? 1 << 17 : 1 << 16; /* Other makers' compute units are smaller. */
    double room = fmin((double)device->memory / 4 / device->sharers,
                       (double)(device_scene_room(scene) - fragment_cache_room(scene)));
    double fitting = fmin(room / (double)bytes_per_path(world),
                          (double)device->largest_buffer / (double)(ALL_COLUMNS * sizeof(vec4)));
    double busy = fmin(exp2(floor(log2(device->compute_units * per_unit))), MOST_PATHS);
    uint64_t paths = (uint64_t)fmax(fmin(fitting, busy) / LARGEST_PASS, 1) * LARGEST_PASS;
    return (struct chunk_size){paths, paths / LEAST_ITEM_PATHS};
}

static void release_kernels(struct wave_stream *stream)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (stream->kernels[i])
            clReleaseKernel(stream->kernels[i]);
        stream->kernels[i] = NULL;
    }
}

static bool make_buffers(struct wave_stream *stream, struct error *error)
{
    const struct device_scene *scene = stream->scene;
    size_t pool_size = pool_columns(stream->world) * stream->limit.paths * sizeof(vec4), items = stream->limit.items;
    if ((!stream->pool || pool_size != stream->pool_size)
        && !replace_buffer(scene, &stream->pool, NULL, stream->pool_size = pool_size, error))
        return false;
    stream->fragment_capacity = USUAL_FRAGMENTS * items;
    return replace_buffer(scene, &stream->counts, NULL, counts_size(stream->world), error)
           && replace_buffer(scene, &stream->items, NULL, items * sizeof(struct batch_item), error)
           && replace_buffer(scene, &stream->fragments, NULL, stream->fragment_capacity * sizeof(struct fragment),
                             error)
           && replace_buffer(scene, &stream->answer, NULL, items * PROBE_TERMS * sizeof(vec4), error);
}

bool stream_bind(struct wave_stream *stream, struct error *error)
{
    cl_mem fragments = stream->fragment_cache->fragments ? stream->fragment_cache->fragments : stream->fragments;
    cl_mem buffers[] = {stream->pool, stream->counts, stream->items, fragments, stream->answer};
    cl_int code = CL_SUCCESS;
    for (int i = 0; i < KERNEL_COUNT && code == CL_SUCCESS; i++) {
        if (!stream->kernels[i])
            stream->kernels[i] = programs_create_kernel(&stream->scene->programs, i, &code);
        for (cl_uint j = 0; j < COUNT_OF(buffers) && code == CL_SUCCESS; j++)
            code = clSetKernelArg(stream->kernels[i], ARGUMENT_FIRST_BUFFER + j, sizeof(cl_mem), &buffers[j]);
        if (code == CL_SUCCESS)
            code = device_scene_bind(stream->scene, stream->world, stream->kernels[i],
                                     ARGUMENT_FIRST_BUFFER + COUNT_OF(buffers));
    }
    return device_check(&stream->scene->device, code, "setting up the kernels", error);
}

void stream_record_status(struct wave_stream *stream, cl_int code)
{
    if (stream->status == CL_SUCCESS)
        stream->status = code;
}

void stream_run(struct wave_stream *stream, enum kernel_id kernel, struct launch launch, size_t threads)
{
    assert(threads > 0);
    size_t group = kernel == KERNEL_GATHER ? GATHER_LANES : GROUP_SIZE, size = (threads + group - 1) / group * group;
    stream_record_status(stream, clSetKernelArg(stream->kernels[kernel], ARGUMENT_LAUNCH, sizeof launch, &launch));
    stream_record_status(
        stream, clEnqueueNDRangeKernel(stream->queue, stream->kernels[kernel], 1, NULL, &size, &group, 0, NULL, NULL));
}

bool stream_load(struct wave_stream *stream, const struct device_scene *scene,
                 const struct fragment_cache *fragment_cache, const struct world *world, struct error *error)
{
    cl_int code = CL_SUCCESS;
    stream->scene = scene;
    stream->fragment_cache = fragment_cache;
    stream->world = world;
    stream->limit = stream_wave_size(scene, world);
    if (!stream->queue)
        stream->queue = device_scene_queue(scene, &code);
    release_kernels(stream);
    return device_check(&scene->device, code, "making a command queue", error)
           && device_scene_check_room(scene, scene->size + stream->limit.paths * bytes_per_path(world), error)
           && make_buffers(stream, error) && stream_bind(stream, error);
}

void stream_free(struct wave_stream *stream)
{
    if (stream->queue) {
        clFinish(stream->queue);
        clReleaseCommandQueue(stream->queue);
    }
    release_kernels(stream);
    cl_mem *buffers[] = {&stream->pool, &stream->counts, &stream->items, &stream->fragments, &stream->answer};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        release_buffer(buffers[i]);
    *stream = (struct wave_stream){0};
}
