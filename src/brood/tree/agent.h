/* Launch agents: the ways to run brood on a host. Each has a file, agent_NAME.c, that knows its
 * command line. Daemons and the probes of `doctor` are both started through them. */
#pragma once

#include "formats/words.h"
#include "schema/schema.h"
#include "tree/agent_process.h"

/* To run one command on some hosts. */
struct agent_request {
    struct words own; /* the agent's program and the user's options for it */
    const StartDaemon *const *hosts;
    size_t host_count;
    char *const *command; /* ends with NULL */
};

struct agent {
    const char *program;
    /* For an agent of a scheduler: its name, and what other launchers call the agent. */
    const char *scheduler;
    const char *names;
    bool takes_many_hosts;
    /* The command gets its stdin only after end of file, and its stdout arrives when it exits. */
    bool streams_are_deferred;
    /* The batch script's own host needs it too, to be under the scheduler's control. */
    bool needed_on_this_host;
    void (*plan)(struct arena *arena, const struct agent_request *request, struct agent_plan *plan);
    /* The rest may be NULL. Where the scheduler keeps the program, if not on $PATH. */
    char *(*folder)(struct arena *arena);
    /* In a daemon that it has started: corrects the variables that the scheduler has set. */
    void (*fix_environment)(const StartDaemon *start);
};

extern const struct agent agent_shell, agent_same_host, agent_srun, agent_qrsh, agent_blaunch,
    agent_pbs_tmrsh;

/* NULL for a number that is none. */
const struct agent *agent_of(Agent kind);

/* Which agent a new DVM uses for a host. Sets *allocated if it is a scheduler's, and else to NULL.
 * A process asks about only one DVM. */
Agent agent_choose(const DvmSpec *dvm, const char *host, AllocatedHost **allocated);

/* As agent_process_start(). */
struct agent_process *agent_start(Agent kind, const struct agent_request *request, int *input,
                                  int *output, void (*ended)(void *context), void *context,
                                  struct error *error);

/* agent_copy.c, for a build that can copy itself. The first gives what to run in place of a command
 * of brood. The second serves the process that runs it; `request` has the original command. */
char **agent_copy_command(struct arena *arena, char *const *command);
void agent_copy_on_request(struct agent_process *process, Agent kind,
                           const struct agent_request *request);

/* For the agents: these add to plan->argv, which is a growing array while `plan` runs. */
void agent_add(struct agent_plan *plan, const char *word);
/* `words` ends with NULL. */
void agent_add_all(struct agent_plan *plan, char *const *words);
void agent_add_own(struct agent_plan *plan, const struct agent_request *request);
/* Each word is quoted for the shell that will read it on the other host. */
void agent_add_quoted(struct arena *arena, struct agent_plan *plan, char *const *words);
