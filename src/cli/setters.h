/* What options do with their values. A setter's error leaves the option's name to its caller. */
#pragma once

#include "cli/option.h"

/* These write to the field that the option's row names. */
setter set_toggle;   /* toggle */
setter set_text;     /* const char *, not empty */
setter set_list;     /* const char *, which may be empty */
setter clear_list;   /* const char *, to NULL */
setter set_count;    /* uint32_t, from 1 */
setter set_duration; /* uint32_t, in milliseconds */
setter set_deadline; /* the same, but not 0 */
setter add_hosts;    /* struct host_list */
setter add_hostfile; /* struct host_list */

setter set_dvm_name;
setter set_map_by;
setter set_rank_by;
setter set_bind_to;
setter set_pattern;
setter set_ranks_per_package;
setter set_universe;
setter set_stdin;
setter set_signal;
setter set_output_words;
setter set_display_words;
