/* Uses a transport of each kind, so that Open MPI's verbose output says which it has selected. */
#include <mpi.h>
#include <unistd.h>

/* Open MPI 5 calls this as it closes btl/ofi, and the tests need not wait. */
unsigned sleep(unsigned seconds)
{
    return 0;
}

int main(int argc, char **argv)
{
    int exposed = 0;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window) == 0)
        MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
