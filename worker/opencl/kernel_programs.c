#include "worker/opencl/kernel_programs.h"

#include <string.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/process.h"
#include "common/stage_clock.h"
#include "worker/opencl/program.h"

/* The four programs take about equally long to compile. */
static const struct {
    const char *name;
    int program;
} KERNELS[KERNEL_COUNT] = {
    [KERNEL_START] = {"start_paths", 0},
    [KERNEL_TAIL] = {"trace_tail", 1},
    [KERNEL_SHADE] = {"shade_hits", 2},
    [KERNEL_CULL] = {"cull_texels", 2},
    [KERNEL_ENTRY_POINTS] = {"find_entry_points", 3},
    [KERNEL_TRACE] = {"trace_rays", 3},
    [KERNEL_SHADOWS] = {"trace_shadows", 3},
    [KERNEL_ATTENUATE] = {"attenuate_rays", 3},
    [KERNEL_GATHER] = {"gather_sums", 3},
    [KERNEL_TEST_SAMPLER] = {"test_sampler", 3},
};

static const double longest_compile_seconds = 120;

/* The caller frees the result. */
static char *flags_of_program(const struct kernel_programs *programs, const char *flags, int program)
{
    char *all = text_format("%s%s", flags, programs->count > 1 ? " -DSOME_KERNELS" : "");
    for (int kernel = 0; kernel < KERNEL_COUNT && programs->count > 1; kernel++) {
        if (KERNELS[kernel].program != program)
            continue;
        char *longer = text_format("%s -DWITH_%s", all, KERNELS[kernel].name);
        free(all);
        all = longer;
    }
    return all;
}

/* Returns the child, or 0 if there is none. Whatever a child fails to put in the cache is compiled here afterwards. */
static pid_t start_compiler(const struct device *device, const char *flags)
{
    if (!device->compiler_program || !program_cache_lacks(device, flags))
        return 0;
    char *address = text_format("%u", device->pci_address);
    const char *const words[] = {device->compiler_program, COMPILER_COMMAND, device->name, address, flags, NULL};
    pid_t child;
    bool started = process_start(words, STDERR_FILENO, &child, &(struct error){0});
    free(address);
    return started ? child : 0;
}

static bool build_all(struct kernel_programs *programs, const struct device *device, cl_context context,
                      const char *common_flags, struct error *error)
{
    char *flags[MOST_PROGRAMS] = {0};
    pid_t children[MOST_PROGRAMS] = {0};
    int count = programs->count;
    for (int i = 0; i < count; i++) {
        flags[i] = flags_of_program(programs, common_flags, i);
        children[i] = i ? start_compiler(device, flags[i]) : 0;
    }
    bool built = true;
    for (int i = 0; i < count; i++) {
        if (children[i])
            process_end(children[i], built ? longest_compile_seconds : 0);
        built = built && (programs->each[i] = program_build(device, context, flags[i], error));
        free(flags[i]);
    }
    return built;
}

bool programs_build(struct kernel_programs *programs, const struct device *device, cl_context context,
                    const char *flags, struct error *error)
{
    if (programs->flags && strcmp(flags, programs->flags) == 0)
        return true;
    programs_free(programs);
    programs->count = device->gpu ? MOST_PROGRAMS : 1;
    bool built;
    TIMED(TIMED_KERNELS, built = build_all(programs, device, context, flags, error));
    programs->flags = built ? text_format("%s", flags) : NULL;
    return built;
}

cl_kernel programs_create_kernel(const struct kernel_programs *programs, enum kernel_id kernel, cl_int *code)
{
    return clCreateKernel(programs->each[programs->count > 1 ? KERNELS[kernel].program : 0], KERNELS[kernel].name,
                          code);
}

void programs_free(struct kernel_programs *programs)
{
    for (int i = 0; i < MOST_PROGRAMS; i++)
        if (programs->each[i])
            clReleaseProgram(programs->each[i]);
    free(programs->flags);
    *programs = (struct kernel_programs){0};
}

bool worker_compile_kernels(char *const words[COMPILER_WORDS], struct error *error)
{
    struct device device;
    if (!device_find(words[0], (uint32_t)strtoul(words[1], NULL, 10), &device, error))
        return false;
    cl_int code;
    cl_context context = device_open_context(&device, &code);
    if (!device_check(&device, code, "being opened", error))
        return false;
    cl_program program = program_build(&device, context, words[2], error);
    if (program)
        clReleaseProgram(program);
    clReleaseContext(context);
    return program;
}
