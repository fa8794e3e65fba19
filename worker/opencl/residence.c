#include "worker/opencl/residence.h"

#include <string.h>
#include <xxhash.h>

#include "worker/opencl/program.h"

/* With 64 registers, 32 warps fit on a compute unit. That pays even for the stages that must spill some. */
static const char PTX_FLAGS[] = " -DNVIDIA_PTX -cl-nv-maxrregcount=64";

bool residence_open(struct residence *residence, struct device device, struct error *error)
{
    cl_int code;
    cl_context_properties platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device.platform, 0};
    *residence =
        (struct residence){.device = device, .context = clCreateContext(platform, 1, &device.id, NULL, NULL, &code)};
    if (code == CL_SUCCESS && !device.gpu)
        residence->only_queue = clCreateCommandQueue(residence->context, device.id, 0, &code);
    return device_check(&device, code, "being opened", error);
}

/* A CPU gains nothing from a second, and PoCL 3.1 may abort if one kernel runs in two at once. */
cl_command_queue residence_queue(const struct residence *residence, cl_int *code)
{
    if (!residence->only_queue)
        return clCreateCommandQueue(residence->context, residence->device.id, 0, code);
    *code = clRetainCommandQueue(residence->only_queue);
    return residence->only_queue;
}

void release_buffer(cl_mem *buffer)
{
    if (*buffer)
        clReleaseMemObject(*buffer);
    *buffer = NULL;
}

bool replace_buffer(const struct residence *residence, cl_mem *buffer, const void *data, size_t size,
                    struct error *error)
{
    enum { SMALLEST = 64 }; /* OpenCL has no empty buffers. */
    cl_int code;
    release_buffer(buffer);
    cl_mem_flags flags = data && size ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
    *buffer = clCreateBuffer(residence->context, flags, size ? size : SMALLEST, size ? (void *)data : NULL, &code);
    return device_check(&residence->device, code, "making room for the scene and its paths", error);
}

bool residence_load_tree(struct residence *residence, const struct tree *tree, struct error *error)
{
    residence->tree = tree->summary;
    residence->on_grid = tree->on_grid;
    return replace_buffer(residence, &residence->tree_nodes, tree->nodes.data, tree->nodes.size, error)
           && replace_buffer(residence, &residence->tree_leaves, tree->leaves, tree->leaf_count * sizeof *tree->leaves,
                             error);
}

/* Most of an edited scene is as it was, and a hash costs far less than an upload. */
static bool refresh_buffer(const struct residence *residence, cl_mem *buffer, uint64_t *hash, const void *data,
                           size_t size, struct error *error)
{
    uint64_t held = *hash;
    *hash = XXH3_64bits(data, size);
    return (*buffer && *hash == held) || replace_buffer(residence, buffer, data, size, error);
}

static bool upload_world(struct residence *residence, const struct world *world, struct error *error)
{
    bool uploaded = true;
#define UPLOAD(owner, type, name, count)                                                                  \
    uploaded = uploaded                                                                                   \
               && refresh_buffer(residence, &residence->name, &residence->name##_hash, world->owner.name, \
                                 world->owner.count * sizeof(type), error);
#define UPLOAD_SCENE(...) UPLOAD(scene, __VA_ARGS__)
#define UPLOAD_LIGHTING(...) UPLOAD(lighting, __VA_ARGS__)
#define UPLOAD_GUIDE(...) UPLOAD(guide, __VA_ARGS__)
    GUIDE_ARRAYS(UPLOAD_GUIDE)
    SCENE_ARRAYS(UPLOAD_SCENE)
    LIGHTING_ARRAYS(UPLOAD_LIGHTING)
    return uploaded;
}

/* A GPU gets kernels for this world's features alone. Any other device gains too little to pay for the compiling. */
static bool prepare_program(struct residence *residence, const struct world *world, struct error *error)
{
    const struct device *device = &residence->device;
    char features[32] = "";
    if (device->gpu)
        snprintf(features, sizeof features, " -DFIXED_FEATURES=%u", world->lighting.summary.features);
    char *flags = text_format("-cl-std=CL1.2 -cl-denorms-are-zero%s%s%s", features, device->has_ptx ? PTX_FLAGS : "",
                              residence->on_grid ? " -DGRID_NODES" : "");
    if (!residence->program || strcmp(flags, residence->flags) != 0) {
        if (residence->program)
            clReleaseProgram(residence->program);
        residence->program = program_build(device, residence->context, flags, error);
    }
    free(residence->flags);
    residence->flags = flags;
    return residence->program != NULL;
}

bool residence_load(struct residence *residence, const struct world *world, struct error *error)
{
    return upload_world(residence, world, error) && prepare_program(residence, world, error);
}

cl_int residence_bind(const struct residence *residence, const struct world *world, cl_kernel kernel, cl_uint first)
{
#define BIND(owner, type, name, count) {sizeof(cl_mem), &residence->name}, {sizeof(uint32_t), &world->owner.count},
#define BIND_SCENE(...) BIND(scene, __VA_ARGS__)
#define BIND_GUIDE(...) BIND(guide, __VA_ARGS__)
#define BIND_LIGHTING(...) BIND(lighting, __VA_ARGS__)
    const struct {
        size_t size;
        const void *value;
    } arguments[] = {{sizeof(cl_mem), &residence->tree_nodes},
                     {sizeof(cl_mem), &residence->tree_leaves},
                     {sizeof residence->tree, &residence->tree},
                     {sizeof world->scene.settings, &world->scene.settings},
                     {sizeof world->scene.sky, &world->scene.sky},
                     {sizeof world->lighting.summary, &world->lighting.summary},
                     {sizeof world->guide.scale, &world->guide.scale},
                     SCENE_ARRAYS(BIND_SCENE) LIGHTING_ARRAYS(BIND_LIGHTING) GUIDE_ARRAYS(BIND_GUIDE)};
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < COUNT_OF(arguments) && code == CL_SUCCESS; i++)
        code = clSetKernelArg(kernel, first + i, arguments[i].size, arguments[i].value);
    return code;
}

void residence_free(struct residence *residence)
{
#define RELEASE(type, name, count) release_buffer(&residence->name);
    SCENE_ARRAYS(RELEASE)
    LIGHTING_ARRAYS(RELEASE)
    GUIDE_ARRAYS(RELEASE)
    release_buffer(&residence->tree_nodes);
    release_buffer(&residence->tree_leaves);
    if (residence->program)
        clReleaseProgram(residence->program);
    if (residence->only_queue)
        clReleaseCommandQueue(residence->only_queue);
    if (residence->context)
        clReleaseContext(residence->context);
    free(residence->flags);
    *residence = (struct residence){0};
}
