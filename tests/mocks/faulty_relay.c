/* For LD_PRELOAD: makes each rank a host of its own, so that they form a tree. Rank 1 sends itself the signal
 * FAULTY_RELAY_SIGNAL, if that is set, instead of passing on its second piece. Each rank says once where it sends
 * pieces. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/protocol.h"

static int own_rank(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank ? (int)strtol(rank, NULL, 10) : 0;
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm)
{
    (void)split_type, (void)info;
    return ((__typeof__(MPI_Comm_split) *)dlsym(RTLD_NEXT, "MPI_Comm_split"))(comm, own_rank(), key, newcomm);
}

static void note_piece(int destination)
{
    static uint64_t destinations, pieces;
    const char *number = getenv("FAULTY_RELAY_SIGNAL");
    if (!(destinations >> destination & 1))
        fprintf(stderr, "rank %d sends pieces to rank %d\n", own_rank(), destination);
    destinations |= (uint64_t)1 << destination;
    if (number && own_rank() == 1 && ++pieces == 2) {
        fputs("the relay fails now\n", stderr);
        raise((int)strtol(number, NULL, 10));
    }
}

/* The data of a message is sent apart from it, and never has this size in the tests. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
    if (count == sizeof(struct message) && ((const struct message *)buf)->kind == MESSAGE_PIECE)
        note_piece(dest);
    return ((__typeof__(MPI_Isend) *)dlsym(RTLD_NEXT, "MPI_Isend"))(buf, count, datatype, dest, tag, comm, request);
}
