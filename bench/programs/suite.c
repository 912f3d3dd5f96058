/* Small tests of the kind that an MPI project runs under CTest. The argument names one. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, left, right;

static bool ring(void)
{
    static int out[1 << 16], in[1 << 16];
    for (int i = 0; i < 1 << 16; i++)
        out[i] = rank + i;
    MPI_Sendrecv(out, 1 << 16, MPI_INT, right, 0, in, 1 << 16, MPI_INT, left, 0, WORLD,
                 MPI_STATUS_IGNORE);
    return in[0] == left && in[65535] == left + 65535;
}

static bool reduce(void)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    return sum == size * (size - 1) / 2;
}

static bool nonblocking(void)
{
    int value = rank ? 0 : 42;
    MPI_Request request;
    MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return value == 42;
}

static bool datatype(void)
{
    int matrix[2][2] = {{rank, -1}, {rank + 1, -1}}, received[2];
    MPI_Datatype column;
    MPI_Type_vector(2, 1, 2, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(matrix, 1, column, right, 0, received, 2, MPI_INT, left, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    return received[0] == left && received[1] == left + 1;
}

static bool split(void)
{
    int members;
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Allreduce(&(int){1}, &members, 1, MPI_INT, MPI_SUM, half);
    MPI_Comm_free(&half);
    return members == (size + 1 - rank % 2) / 2;
}

static bool topology(void)
{
    int before, after;
    MPI_Comm circle;
    MPI_Cart_create(WORLD, 1, &size, &(int){true}, false, &circle);
    MPI_Cart_shift(circle, 0, 1, &before, &after);
    MPI_Comm_free(&circle);
    return before == left && after == right;
}

static bool window(void)
{
    int *exposed;
    MPI_Win handle;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &handle);
    MPI_Win_fence(0, handle);
    MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, handle);
    MPI_Win_fence(0, handle);
    bool arrived = *exposed == left;
    MPI_Win_free(&handle);
    return arrived;
}

static bool file(void)
{
    int value = -1;
    MPI_File handle;
    MPI_File_open(WORLD, "ranks", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &handle);
    MPI_File_write_at_all(handle, rank * sizeof(int), &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_File_read_at_all(handle, left * sizeof(int), &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&handle);
    return value == left;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*passes)(void);
    } tests[] = {{"ring", ring},         {"reduce", reduce}, {"nonblocking", nonblocking},
                 {"datatype", datatype}, {"split", split},   {"topology", topology},
                 {"window", window},     {"file", file}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    bool passed = false;
    for (size_t i = 0; argc == 2 && i < sizeof tests / sizeof *tests; i++)
        if (strcmp(argv[1], tests[i].name) == 0)
            passed = tests[i].passes();
    if (!passed)
        fprintf(stderr, "rank %d has failed\n", rank);
    MPI_Finalize();
    return !passed;
}
