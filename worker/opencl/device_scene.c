#include "worker/opencl/device_scene.h"

#include <assert.h>
#include <string.h>
#include <xxhash.h>

#include "common/lighting/lighting.h"

/* With 64 registers, 32 warps fit on a compute unit. That is faster even for the kernels that must then spill. */
static const char PTX_FLAGS[] = " -DNVIDIA_PTX -cl-nv-maxrregcount=64";

bool device_scene_open(struct device_scene *scene, struct device device, struct error *error)
{
    cl_int code;
    *scene = (struct device_scene){.device = device, .context = device_open_context(&device, &code)};
    if (code == CL_SUCCESS && !device.gpu)
        scene->only_queue = clCreateCommandQueue(scene->context, device.id, 0, &code);
    return device_check(&device, code, "being opened", error);
}

/* A CPU gains nothing from a second queue, and PoCL 3.1 may abort if one kernel runs in two queues at once. */
cl_command_queue device_scene_queue(const struct device_scene *scene, cl_int *code)
{
    if (!scene->only_queue)
        return clCreateCommandQueue(scene->context, scene->device.id, 0, code);
    *code = clRetainCommandQueue(scene->only_queue);
    return scene->only_queue;
}

void release_buffer(cl_mem *buffer)
{
    if (*buffer)
        clReleaseMemObject(*buffer);
    *buffer = NULL;
}

bool replace_buffer(const struct device_scene *scene, cl_mem *buffer, const void *data, size_t size,
                    struct error *error)
{
    enum { SMALLEST = 64 }; /* OpenCL has no empty buffers. */
    cl_int code;
    release_buffer(buffer);
    if (size > scene->device.largest_buffer)
        return fail_system(error,
                           "%s: the scene needs a buffer of %zu MiB, and it allows %zu; bake with --device cpu, or "
                           "give repeated objects `lightmap: false`",
                           scene->device.name, (size >> 20) + 1, (size_t)(scene->device.largest_buffer >> 20));
    cl_mem_flags flags = data && size ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    *buffer = clCreateBuffer(scene->context, flags, size ? size : SMALLEST, size ? (void *)data : NULL, &code);
    return device_check(&scene->device, code, "making room for the scene and its paths", error);
}

bool device_scene_check_room(const struct device_scene *scene, uint64_t size, struct error *error)
{
    return size <= scene->device.allowance
           || fail_system(error,
                          "%s: the scene and its paths need %zu MiB or more beside the driver's own, and %zu are left "
                          "for them; raise --gpu-memory, or bake with --device cpu",
                          scene->device.name, (size_t)(size >> 20) + 1, (size_t)(scene->device.allowance >> 20));
}

/* The cache comes after the waves have been sized. Its pages are taken to be half full. */
static uint64_t foreseen_cache_size(const struct scene *scene)
{
    double entries = CACHE_PHASES * (double)scene->forecast.texels / 2;
    return scene->settings.cached
               ? scene->triangle_count * sizeof(struct cache_piece) + (uint64_t)entries * sizeof(uint32_t)
               : 0;
}

static uint64_t size_of_arrays(const struct world *world)
{
    uint64_t size = foreseen_cache_size(&world->scene);
#define ADD_SCENE(type, name, count) size += world->scene.count * sizeof(type);
#define ADD_LIGHTING(type, name, count) size += world->lighting.count * sizeof(type);
#define ADD_GUIDE(type, name, count) size += world->guide.count * sizeof(type);
    SCENE_ARRAYS(ADD_SCENE)
    LIGHTING_ARRAYS(ADD_LIGHTING)
    GUIDE_ARRAYS(ADD_GUIDE)
    return size;
}

bool device_scene_load_bvh(struct device_scene *scene, const struct device_bvh *bvh, struct error *error)
{
    scene->bvh = bvh->summary;
    scene->quantised = bvh->quantised;
    scene->bvh_size = bvh->nodes.size + bvh->leaf_count * sizeof *bvh->leaves;
    return device_scene_check_room(scene, scene->bvh_size, error)
           && replace_buffer(scene, &scene->bvh_nodes, bvh->nodes.data, bvh->nodes.size, error)
           && replace_buffer(scene, &scene->bvh_leaves, bvh->leaves, bvh->leaf_count * sizeof *bvh->leaves, error);
}

/* Uploads an array only if it has changed. Most of an edited scene has not, and a hash costs far less than an upload.
 */
static bool refresh_buffer(const struct device_scene *scene, cl_mem *buffer, uint64_t *hash, const void *data,
                           size_t size, struct error *error)
{
    uint64_t held = *hash;
    *hash = XXH3_64bits(data, size);
    return (*buffer && *hash == held) || replace_buffer(scene, buffer, data, size, error);
}

#define UPLOAD(owner, type, name, count)                                                      \
    uploaded = uploaded                                                                       \
               && refresh_buffer(scene, &scene->name, &scene->name##_hash, world->owner.name, \
                                 world->owner.count * sizeof(type), error);
#define UPLOAD_SCENE(...) UPLOAD(scene, __VA_ARGS__)
#define UPLOAD_LIGHTING(...) UPLOAD(lighting, __VA_ARGS__)
#define UPLOAD_GUIDE(...) UPLOAD(guide, __VA_ARGS__)

/* The pieces are large, and the same for every phase, so they are known by their key and not hashed. */
bool device_scene_upload_cache(struct device_scene *scene, const struct world *world, struct error *error)
{
    const struct light_cache *cache = &world->cache;
    uint64_t held = scene->cache_pieces_hash;
    scene->cache_pieces_hash = cache->pieces_key;
    bool uploaded = (scene->cache_pieces && held == cache->pieces_key)
                    || replace_buffer(scene, &scene->cache_pieces, cache->cache_pieces,
                                      cache->cache_piece_count * sizeof *cache->cache_pieces, error);
    UPLOAD(cache, uint32_t, cache_entries, cache_entry_count)
    return uploaded;
}

bool device_scene_upload(struct device_scene *scene, const struct world *world, struct error *error)
{
    scene->size = scene->bvh_size + size_of_arrays(world);
    bool uploaded =
        device_scene_check_room(scene, scene->size, error) && device_scene_upload_cache(scene, world, error);
    GUIDE_ARRAYS(UPLOAD_GUIDE)
    SCENE_ARRAYS(UPLOAD_SCENE)
    LIGHTING_ARRAYS(UPLOAD_LIGHTING)
    return uploaded;
}

static bool counts_steps;

void device_scene_count_traversal_steps(void)
{
    counts_steps = true;
}

/* A GPU gets kernels that are specialised for this world's features. Other devices gain too little to repay a compile
 * for each scene. */
static bool prepare_program(struct device_scene *scene, uint32_t world_features, bool quantised, struct error *error)
{
    const struct device *device = &scene->device;
    char features[32] = "";
    if (device->gpu)
        snprintf(features, sizeof features, " -DFIXED_FEATURES=%u", world_features);
    char *flags =
        text_format("-cl-std=CL1.2 -cl-denorms-are-zero%s%s%s%s%s", features,
                    world_features & FEATURE_INSTANCES ? "" : " -DWITHOUT_INSTANCES", device->has_ptx ? PTX_FLAGS : "",
                    quantised ? " -DGRID_NODES" : "", counts_steps ? " -DCOUNT_TRAVERSAL_STEPS" : "");
    bool built = programs_build(&scene->programs, device, scene->context, flags, error);
    free(flags);
    return built;
}

void device_scene_compile_ahead(struct device_scene *scene, const struct world *world)
{
    uint32_t guided = FEATURE_GUIDE | (lighting_has_interior_nodes(&world->lighting) ? FEATURE_CUTS : 0);
    if (scene->device.gpu)
        prepare_program(scene, world->lighting.summary.features | (world->scene.forecast.has_guide ? guided : 0),
                        device_bvh_suits_grid(&world->scene), &(struct error){0});
}

bool device_scene_load(struct device_scene *scene, const struct world *world, struct error *error)
{
    assert(scene->bvh_nodes);
    return device_scene_upload(scene, world, error)
           && prepare_program(scene, world->lighting.summary.features, scene->quantised, error);
}

cl_int device_scene_bind(const struct device_scene *scene, const struct world *world, cl_kernel kernel, cl_uint first)
{
#define BIND(owner, type, name, count) {sizeof(cl_mem), &scene->name}, {sizeof(uint32_t), &world->owner.count},
#define BIND_SCENE(...) BIND(scene, __VA_ARGS__)
#define BIND_GUIDE(...) BIND(guide, __VA_ARGS__)
#define BIND_CACHE(...) BIND(cache, __VA_ARGS__)
#define BIND_LIGHTING(...) BIND(lighting, __VA_ARGS__)
    const struct {
        size_t size;
        const void *value;
    } arguments[] = {{sizeof(cl_mem), &scene->bvh_nodes},
                     {sizeof(cl_mem), &scene->bvh_leaves},
                     {sizeof scene->bvh, &scene->bvh},
                     {sizeof world->scene.settings, &world->scene.settings},
                     {sizeof world->scene.sky, &world->scene.sky},
                     {sizeof world->lighting.summary, &world->lighting.summary},
                     {sizeof world->guide.scale, &world->guide.scale},
                     {sizeof world->cache.phase_size, &world->cache.phase_size},
                     SCENE_ARRAYS(BIND_SCENE) LIGHTING_ARRAYS(BIND_LIGHTING) GUIDE_ARRAYS(BIND_GUIDE)
                         LIGHT_CACHE_ARRAYS(BIND_CACHE)};
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < COUNT_OF(arguments) && code == CL_SUCCESS; i++)
        code = clSetKernelArg(kernel, first + i, arguments[i].size, arguments[i].value);
    return code;
}

void device_scene_release_buffers(struct device_scene *scene)
{
#define RELEASE(type, name, count) release_buffer(&scene->name);
    SCENE_ARRAYS(RELEASE)
    LIGHTING_ARRAYS(RELEASE)
    GUIDE_ARRAYS(RELEASE)
    LIGHT_CACHE_ARRAYS(RELEASE)
    release_buffer(&scene->bvh_nodes);
    release_buffer(&scene->bvh_leaves);
}

void device_scene_free(struct device_scene *scene)
{
    device_scene_release_buffers(scene);
    programs_free(&scene->programs);
    if (scene->only_queue)
        clReleaseCommandQueue(scene->only_queue);
    if (scene->context)
        clReleaseContext(scene->context);
    *scene = (struct device_scene){0};
}
