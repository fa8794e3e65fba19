/* A world as one device holds it: its buffers, and the program that is compiled for it. */
#pragma once

#include "kernels/world.h"
#include "worker/opencl/bvh.h"
#include "worker/opencl/kernel_programs.h"

#define AS_BUFFER(type, name, count) \
    cl_mem name;                     \
    uint64_t name##_hash; /* of what it holds */

struct device_scene {
    struct device device;
    cl_context context;
    cl_command_queue only_queue; /* which all streams share if the device is not a GPU; else NULL */
    struct kernel_programs programs;
    struct bvh_summary bvh;
    bool quantised; /* whether the BVH's nodes are */
    cl_mem bvh_nodes, bvh_leaves;
    uint64_t bvh_size, size; /* in bytes: of the BVH, and of that and all the arrays */
    SCENE_ARRAYS(AS_BUFFER)
    GUIDE_ARRAYS(AS_BUFFER)
    LIGHTING_ARRAYS(AS_BUFFER)
    LIGHT_CACHE_ARRAYS(AS_BUFFER)
};

bool device_scene_open(struct device_scene *scene, struct device device, struct error *error);

/* Returns a command queue for a stream, which must release it. */
cl_command_queue device_scene_queue(const struct device_scene *scene, cl_int *code);

/* Fails with advice if buffers of this size in all pass the device's allowance. */
bool device_scene_check_room(const struct device_scene *scene, uint64_t size, struct error *error);

/* The bytes of its allowance that the scene leaves. */
static inline uint64_t device_scene_room(const struct device_scene *scene)
{
    return scene->size < scene->device.allowance ? scene->device.allowance - scene->size : 0;
}

bool device_scene_load_bvh(struct device_scene *scene, const struct device_bvh *bvh, struct error *error);

/* Uploads those of the world's arrays that have changed. */
bool device_scene_upload(struct device_scene *scene, const struct world *world, struct error *error);

/* Does that for the light cache alone. */
bool device_scene_upload_cache(struct device_scene *scene, const struct world *world, struct error *error);

/* Uploads all, and builds the kernels for the world. The BVH must be loaded. */
bool device_scene_load(struct device_scene *scene, const struct world *world, struct error *error);

/* Sets a kernel's parameters from index `first`, which is that of bvh_nodes, to the last. */
cl_int device_scene_bind(const struct device_scene *scene, const struct world *world, cl_kernel kernel, cl_uint first);

/* Releases the BVH and the arrays, but not the context or the program. */
void device_scene_release_buffers(struct device_scene *scene);
void device_scene_free(struct device_scene *scene);

/* Releases `*buffer` if there is one, and makes another in its place, a copy of `data` unless that is NULL. */
bool replace_buffer(const struct device_scene *scene, cl_mem *buffer, const void *data, size_t size,
                    struct error *error);
void release_buffer(cl_mem *buffer);

/* For benchmarks, before any worker starts. Kernels are then compiled to fill in the `steps` of struct ray_counts. */
void device_scene_count_traversal_steps(void);

/* Compiles the kernels that a GPU will probably need, before the world has its guide. It may run beside
 * device_scene_load_bvh. A failure is left for device_scene_load to meet again. */
void device_scene_compile_ahead(struct device_scene *scene, const struct world *world);
