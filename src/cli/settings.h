/* What the options have said so far. Options write here; parse.c turns it into an invocation. */
#pragma once

#include "cli/command.h"
#include "formats/hostlist.h"
#include "formats/words.h"

/* The type of a switch, so that one setter serves the fields here and those of messages. */
typedef protobuf_c_boolean toggle;

/* NAME=VALUE sets and NAME unsets. */
struct variables {
    char **entries;
    size_t n_entries;
};

/* One program with its own options: what stands between two colons. */
struct group {
    App app;
    struct variables variables;
    struct host_list named;  /* by --host */
    struct host_list listed; /* in host files, among which --host then chooses */
    const char *passed;      /* the only variables to pass on, with commas; NULL for all */
};

struct settings {
    struct arena *arena;
    const struct command *command;
    enum command_id place; /* which options are allowed */

    struct group group;  /* the one being read */
    struct group shared; /* what each group starts from */
    struct group *groups;
    size_t n_groups;
    const char *config_file;
    const char *multi_prog_file;
    toggle colon_is_word;

    JobSpec job;
    Mapping mapping;
    Context context;
    Format format;
    DvmSpec dvm;
    struct variables variables; /* these two as in a group, for all of them */
    const char *passed;
    uint32_t timeout_ms;
    uint32_t ranks_per_host;

    const char *dvm_name;
    const char *default_hostfile;
    uint32_t simulated_hosts;
    const char *rsh; /* NULL unless the user chose one */
    const char *rsh_options;
    const char *launcher; /* what set_launcher() was given, or NULL */
    bool inherited;       /* the option being applied comes from a variable or a site's file */
    bool launcher_inherited;
    const char *new_dvm_option; /* one that was given and means nothing to a running DVM */

    toggle help, version, dry_run, show_map, json, all, force, only_new;
    int signal;
    struct host_list adding;
    const char *ranks; /* multi-prog -n */
    char **operands;
    size_t n_operands;
};

void variables_append(struct arena *arena, struct variables *variables, struct variables more);

/* The defaults. */
void settings_init(struct settings *settings, struct arena *arena, const struct command *command);
/* Starts a group from the shared one. */
void settings_open_group(struct settings *settings);
/* Makes the options of the group being read the defaults of those to come. */
void settings_share_group(struct settings *settings);
/* Settings for a line of a batch file, in another arena, that leave `defaults` unchanged. */
void settings_derive(struct settings *settings, struct arena *arena,
                     const struct settings *defaults);
/* Whether the job goes to a DVM that it does not start. */
bool settings_use_running_dvm(const struct settings *settings);
