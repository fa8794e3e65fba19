/* For LD_PRELOAD: as lightfarm starts on rank 1, it sends itself the signal FAULTY_RANK_SIGNAL. It is spared if the
 * folder FAULTY_RANK_MARK exists, which it tries to make. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

__attribute__((constructor)) static void fail_to_start(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK"), *number = getenv("FAULTY_RANK_SIGNAL");
    const char *mark = getenv("FAULTY_RANK_MARK");
    if (rank && number && mark && strcmp(rank, "1") == 0 && strcmp(program_invocation_short_name, "lightfarm") == 0
        && (mkdir(mark, 0700) == 0 || errno != EEXIST))
        raise((int)strtol(number, NULL, 10));
}
