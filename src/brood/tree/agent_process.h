/* The process of a launch agent, or for a simulated host brood itself. The end of its output is
 * kept, since that best explains a failure. */
#pragma once

#include "base/error.h"

struct agent_process;

struct agent_plan {
    const char *name; /* for messages; NULL for that of the program */
    char **argv;
    char **env; /* NULL for our own */
    bool dies_with_us;
    bool is_ssh;
};

/* `ended` is called once, and must call agent_process_destroy(). *input and *output become our ends
 * of its stdin and stdout. */
struct agent_process *agent_process_start(const struct agent_plan *plan, int *input, int *output,
                                          void (*ended)(void *context), void *context,
                                          struct error *error);
void agent_process_destroy(struct agent_process *process);

struct agent_listener {
    /* After each addition to its output. It may change the growing array of what is kept. */
    void (*output)(void *context, char **output);
    void (*destroyed)(void *context);
    void *context;
};

void agent_process_listen(struct agent_process *process, struct agent_listener listener);
/* Its stdout has shown that the login is over. */
void agent_process_end_login(struct agent_process *process);
/* Once it has ended. */
bool agent_process_succeeded(const struct agent_process *process);

/* Sends the signal, unless that is 0, and SIGKILL if the process is still there a while later. */
void agent_process_stop(struct agent_process *process, int signal);

/* If it has left our session, it is the keeper of a daemon that may outlive us. It is then
 * destroyed when it ends, without a call of `ended`. Returns whether that is so. */
bool agent_process_let_go(struct agent_process *process);

/* Adds to the output that is kept, for text from its stdout. */
void agent_process_add_output(struct agent_process *process, const char *text, size_t length);
/* Adds how it ended, if it has, and the end of its output to the growing array *text. */
void agent_process_describe(struct agent_process *process, char **text);
