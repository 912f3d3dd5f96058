/* Other launchers' ways to say how ranks are started, signalled and ended. */
#pragma once

#include "cli/option.h"

/* Open MPI 5's list of WORD and WORD=VALUE. */
setter set_runtime_options;
/* 1 or 0: whether a rank that returns an error ends the job. */
setter set_ends_on_error;
/* 1 or 0: whether the job outlives the death of a rank. */
setter set_recoverable;
/* ulfm, mpi, 1 or 0. */
setter set_fault_tolerance;
/* const char * */
setter set_process_set;
/* A command that every rank runs, with its own as the arguments. */
setter set_agent;
/* Intel's COMMAND:RANKS, with semicolons between them. */
setter set_tools;
/* Leaves a note for each signal of a list that brood does not pass on. */
setter check_forwarded_signals;
