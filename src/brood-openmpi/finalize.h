/* Keeps MPI_Finalize() of Open MPI 4 from unloading code that its progress thread has yet to run.
 *
 * MPI_Init() leaves an event of the PMIx component to that thread, and MPI_Finalize() unloads the
 * component before it stops the thread. On a busy host, a short program that has not waited for
 * absent hardware can get that far before the thread has had a turn, and dies of SIGSEGV. */
#pragma once

void finalize_stop_thread_first(void);
