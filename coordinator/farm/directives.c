#include "coordinator/farm/directives.h"

#include <ctype.h>
#include <string.h>

/* Defaults that nearly any node can meet, since a request that none can is refused or waits for ever. */
enum { CORES_A_GPU = 4, PBS_CORES = 8, GIB_A_GPU = 16, GIB_A_CORE = 2 };

/* Directives know no quoting that both systems share. */
static bool check_name(const char *what, const char *name, const char *signs, struct error *error)
{
    for (const char *at = name; at && *at; at++)
        if (*name == '-' || !(strchr(ALPHANUMERIC, *at) || strchr(signs, *at)))
            return fail(error, "'%s' cannot be %s: use letters, digits and %s", name, what, signs);
    return true;
}

/* To the shell a directive is a comment, so only the end of its line matters. qsub continues a line after a backslash.
 */
static bool check_directive(const char *text, struct error *error)
{
    bool one_line = *text == '-' && text[strlen(text) - 1] != '\\';
    for (const char *at = text; *at; at++)
        one_line &= !iscntrl((unsigned char)*at);
    return one_line || fail(error, "--directive takes one line of options for sbatch or qsub, not '%s'", text);
}

bool directives_check(const struct submission *asked, struct error *error)
{
    static const char name_signs[] = "_.,@-";
    bool slurm = asked->system == BATCH_SLURM;
    if (!slurm && (asked->qos || asked->gpu_type))
        return fail(error,
                    "PBS has no standard for --qos or --gpu-type; give your site's with --constraint or --directive");
    if (asked->gpu_type && !asked->gpus)
        return fail(error, "--gpu-type needs --gpus");
    for (size_t i = 0; i < asked->directive_count; i++)
        if (!check_directive(asked->directives[i], error))
            return false;
    return check_name("the name of a partition or queue", asked->partition, name_signs, error)
           && check_name("the name of an account", asked->account, name_signs, error)
           && check_name("a quality of service", asked->qos, name_signs, error)
           && check_name("a type of GPU", asked->gpu_type, "_.-", error)
           && check_name("a constraint", asked->constraint, slurm ? "_.,-&|*[]()" : "_.,-=:", error);
}

/* A job with GPUs shares its nodes, since Slurm gives an exclusive one all of their GPUs. */
unsigned directives_cores(const struct submission *asked)
{
    return asked->cores ? asked->cores : CORES_A_GPU * asked->gpus;
}

static unsigned mebibytes_for(const struct submission *asked, unsigned cores)
{
    unsigned by_gpus = GIB_A_GPU * asked->gpus, by_cores = GIB_A_CORE * cores;
    return asked->mebibytes ? asked->mebibytes : 1024 * (by_gpus > by_cores ? by_gpus : by_cores);
}

static void put_if_given(FILE *out, const char *start, const char *value)
{
    if (value)
        fprintf(out, "%s%s\n", start, value);
}

/* sbatch refuses --mem beside --mem-per-cpu or --mem-per-gpu. A job of some cores alone gets the site's default, which
 * is their share of the node. */
static void put_slurm_memory(FILE *out, const struct submission *asked, unsigned cores)
{
    for (size_t i = 0; i < asked->directive_count && !asked->mebibytes; i++)
        if (strstr(asked->directives[i], "--mem-per-"))
            return;
    if (asked->mebibytes || asked->gpus)
        fprintf(out, "#SBATCH --mem=%uM\n", mebibytes_for(asked, cores));
    else if (!cores)
        fputs("#SBATCH --mem=0\n", out); /* all of it, which --exclusive does not grant */
}

static void put_slurm(FILE *out, const struct submission *asked, unsigned nodes, unsigned seconds)
{
    unsigned cores = directives_cores(asked);
    fprintf(out, "#SBATCH --job-name=lightfarm\n#SBATCH --nodes=%u\n#SBATCH --ntasks-per-node=1\n", nodes);
    if (cores)
        fprintf(out, "#SBATCH --cpus-per-task=%u\n", cores);
    else
        fputs("#SBATCH --exclusive\n", out);
    put_slurm_memory(out, asked, cores);
    if (asked->gpu_type)
        fprintf(out, "#SBATCH --gres=gpu:%s:%u\n", asked->gpu_type, asked->gpus);
    else if (asked->gpus)
        fprintf(out, "#SBATCH --gres=gpu:%u\n", asked->gpus);
    fprintf(out, "#SBATCH --time=%u\n", (seconds + 59) / 60);
    put_if_given(out, "#SBATCH --partition=", asked->partition);
    put_if_given(out, "#SBATCH --account=", asked->account);
    put_if_given(out, "#SBATCH --qos=", asked->qos);
    put_if_given(out, "#SBATCH --constraint=", asked->constraint);
    fputs("#SBATCH --requeue\n#SBATCH --open-mode=append\n", out);
}

/* A chunk cannot ask for all of a node's cores or memory, and one that names none usually gets one core. */
static void put_pbs(FILE *out, const struct submission *asked, unsigned nodes, unsigned seconds)
{
    bool whole_nodes = !directives_cores(asked);
    unsigned cores = whole_nodes ? PBS_CORES : directives_cores(asked);
    fprintf(out, "#PBS -N lightfarm\n#PBS -S /bin/bash\n#PBS -l select=%u:ncpus=%u", nodes, cores);
    if (asked->gpus)
        fprintf(out, ":ngpus=%u", asked->gpus);
    fprintf(out, ":mem=%umb", mebibytes_for(asked, cores));
    if (asked->constraint)
        fprintf(out, ":%s", asked->constraint);
    fprintf(out, "\n#PBS -l place=scatter%s\n", whole_nodes ? ":excl" : "");
    fprintf(out, "#PBS -l walltime=%02u:%02u:%02u\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
    put_if_given(out, "#PBS -q ", asked->partition);
    put_if_given(out, "#PBS -A ", asked->account);
    fputs("#PBS -r y\n#PBS -j oe\n#PBS -V\n", out);
}

void directives_put(FILE *out, const struct submission *asked, unsigned nodes, unsigned seconds)
{
    bool slurm = asked->system == BATCH_SLURM;
    (slurm ? put_slurm : put_pbs)(out, asked, nodes, seconds);
    for (size_t i = 0; i < asked->directive_count; i++)
        fprintf(out, "%s %s\n", slurm ? "#SBATCH" : "#PBS", asked->directives[i]);
}
