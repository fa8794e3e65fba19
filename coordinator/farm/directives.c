#include "coordinator/farm/directives.h"

#include <ctype.h>
#include <string.h>

/* Defaults that nearly any node can meet, since a request that none can is refused or waits for ever. */
enum { CORES_A_GPU = 4, PBS_CORES = 8, GIB_A_GPU = 16, GIB_A_CORE = 2 };

/* Slurm and PBS have no quoting in common, so names are limited to safe characters. */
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

bool directives_check(const struct submission *submission, struct error *error)
{
    static const char name_signs[] = "_.,@-";
    bool slurm = submission->system == BATCH_SLURM;
    if (!slurm && (submission->qos || submission->gpu_type))
        return fail(error,
                    "PBS has no standard for --qos or --gpu-type; give your site's with --constraint or --directive");
    if (submission->gpu_type && !submission->gpus)
        return fail(error, "--gpu-type needs --gpus");
    for (size_t i = 0; i < submission->directive_count; i++)
        if (!check_directive(submission->directives[i], error))
            return false;
    return check_name("the name of a partition or queue", submission->partition, name_signs, error)
           && check_name("the name of an account", submission->account, name_signs, error)
           && check_name("a quality of service", submission->qos, name_signs, error)
           && check_name("a type of GPU", submission->gpu_type, "_.-", error)
           && check_name("a constraint", submission->constraint, slurm ? "_.,-&|*[]()" : "_.,-=:", error);
}

/* A job with GPUs shares its nodes, since Slurm gives an exclusive one all of their GPUs. */
unsigned directives_cores(const struct submission *submission)
{
    return submission->cores ? submission->cores : CORES_A_GPU * submission->gpus;
}

static unsigned mebibytes_for(const struct submission *submission, unsigned cores)
{
    unsigned by_gpus = GIB_A_GPU * submission->gpus, by_cores = GIB_A_CORE * cores;
    return submission->mebibytes ? submission->mebibytes : 1024 * (by_gpus > by_cores ? by_gpus : by_cores);
}

static void put_if_given(FILE *out, const char *start, const char *value)
{
    if (value)
        fprintf(out, "%s%s\n", start, value);
}

/* sbatch refuses --mem beside --mem-per-cpu or --mem-per-gpu. A job of some cores alone gets the site's default, which
 * is their share of the node. */
static void put_slurm_memory(FILE *out, const struct submission *submission, unsigned cores)
{
    for (size_t i = 0; i < submission->directive_count && !submission->mebibytes; i++)
        if (strstr(submission->directives[i], "--mem-per-"))
            return;
    if (submission->mebibytes || submission->gpus)
        fprintf(out, "#SBATCH --mem=%uM\n", mebibytes_for(submission, cores));
    else if (!cores)
        fputs("#SBATCH --mem=0\n", out); /* This asks for all memory, which --exclusive does not grant. */
}

static void put_slurm(FILE *out, const struct submission *submission, unsigned nodes, unsigned seconds)
{
    unsigned cores = directives_cores(submission);
    fprintf(out, "#SBATCH --job-name=lightfarm\n#SBATCH --nodes=%u\n#SBATCH --ntasks-per-node=1\n", nodes);
    if (cores)
        fprintf(out, "#SBATCH --cpus-per-task=%u\n", cores);
    else
        fputs("#SBATCH --exclusive\n", out);
    put_slurm_memory(out, submission, cores);
    if (submission->gpu_type)
        fprintf(out, "#SBATCH --gres=gpu:%s:%u\n", submission->gpu_type, submission->gpus);
    else if (submission->gpus)
        fprintf(out, "#SBATCH --gres=gpu:%u\n", submission->gpus);
    fprintf(out, "#SBATCH --time=%u\n", (seconds + 59) / 60);
    put_if_given(out, "#SBATCH --partition=", submission->partition);
    put_if_given(out, "#SBATCH --account=", submission->account);
    put_if_given(out, "#SBATCH --qos=", submission->qos);
    put_if_given(out, "#SBATCH --constraint=", submission->constraint);
    fputs("#SBATCH --requeue\n#SBATCH --open-mode=append\n", out);
}

/* A chunk cannot ask for all of a node's cores or memory, and one that names none usually gets one core. */
static void put_pbs(FILE *out, const struct submission *submission, unsigned nodes, unsigned seconds)
{
    bool whole_nodes = !directives_cores(submission);
    unsigned cores = whole_nodes ? PBS_CORES : directives_cores(submission);
    fprintf(out, "#PBS -N lightfarm\n#PBS -S /bin/bash\n#PBS -l select=%u:ncpus=%u", nodes, cores);
    if (submission->gpus)
        fprintf(out, ":ngpus=%u", submission->gpus);
    fprintf(out, ":mem=%umb", mebibytes_for(submission, cores));
    if (submission->constraint)
        fprintf(out, ":%s", submission->constraint);
    fprintf(out, "\n#PBS -l place=scatter%s\n", whole_nodes ? ":excl" : "");
    fprintf(out, "#PBS -l walltime=%02u:%02u:%02u\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
    put_if_given(out, "#PBS -q ", submission->partition);
    put_if_given(out, "#PBS -A ", submission->account);
    fputs("#PBS -r y\n#PBS -j oe\n#PBS -V\n", out);
}

void directives_put(FILE *out, const struct submission *submission, unsigned nodes, unsigned seconds)
{
    bool slurm = submission->system == BATCH_SLURM;
    (slurm ? put_slurm : put_pbs)(out, submission, nodes, seconds);
    for (size_t i = 0; i < submission->directive_count; i++)
        fprintf(out, "%s %s\n", slurm ? "#SBATCH" : "#PBS", submission->directives[i]);
}
