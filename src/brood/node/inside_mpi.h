/* Tells whether a rank that has not sent PMI's finalize is really still inside MPI. MPICH 5 sends
 * that only at exit(), but MPI_Finalize, which is collective, has by then closed the library's
 * sockets and shared memory. */
#pragma once

#include "node/records.h"

/* If one is, it tells the head. */
void inside_mpi_probe(const struct local_job *job);
