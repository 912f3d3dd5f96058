/* The options that name hosts, count their slots and say how they are reached. */
#pragma once

#include "cli/option.h"

/* These add to the struct host_list that the option's row names. */
setter add_hosts;
setter add_hostfile;

/* These add to the group's `listed`, in Hydra's dialect. */
setter add_hydra_hosts;
setter add_hydra_hostfile;
/* Both launchers have -machinefile, so the file's spelling decides on the dialect. */
setter add_machinefile;

setter set_default_hostfile;
setter set_default_hosts;
/* A number, or cores, hwthreads, sockets or numas. */
setter set_default_slots;
/* Open MPI's ras, or Hydra's -rmk. */
setter set_schedulers;
setter set_interface;

/* Whether ras or -rmk lets the scheduler with these names give the hosts. */
bool host_options_allow_scheduler(const struct settings *settings, const char *names);
