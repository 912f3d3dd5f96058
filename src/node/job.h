/* A job's ranks on this daemon. For src/node alone. */
#pragma once

#include <sys/types.h>

#include "base/containers.h"
#include "base/loop.h"
#include "link/frame.h"
#include "output/assembler.h"

/* Our end of a rank's stdout or stderr. */
struct outlet {
    struct rank *rank;
    Channel channel;
    int fd;
    struct trigger *readable;
    struct assembler assembler;
    uint64_t held_since;
    size_t counted;        /* of the assembler's bytes, by long_lines.c */
    uint64_t next_look_ms; /* for prompts.c */
    bool paused, enlarged, spoke;
};

/* Our end of a rank's stdin. */
struct inlet {
    int fd;
    struct trigger *writable;
    size_t request; /* the next one of the job's `inputs` */
    size_t offset;
    ino_t inode;
    bool offered; /* the pipe holds an offer */
};

struct rank {
    struct local_job *job;
    uint32_t number;
    uint32_t slot;       /* no other running rank of this daemon has it */
    struct child *child; /* until it has exited */
    pid_t pid;           /* 0 until it is started */
    bool start_known, exited, aborted, told_to_end;
    struct error *start_failure;
    uint32_t status;
    Stage stage;
    struct outlet outlets[2];
    struct inlet inlet;
};

struct local_job {
    uint32_t id;
    struct frame *frame;
    const Launch *launch;
    const Context *context;
    struct arena arena;
    uint32_t *numbers;
    struct rank *ranks;
    uint32_t count, running;
    uint32_t started, confirmed; /* ranks whose start has begun, and is known */
    struct binding *binding;
    struct pmi_job *pmi;
    bool oversubscribed;
    bool known_to_pmix;

    struct starter *starter; /* while ranks are being started */
    struct pmi_port *pmi_port;

    int64_t credit;
    uint64_t unreported; /* credit that is used, and that the head has not heard of */
    uint32_t open_outlets;
    struct outlet **paused;
    struct trigger *prompt_timer;

    struct frame **inputs;
    uint32_t offer_read;

    /* What the head has been told, so that a large job does not tell it for every rank. */
    bool told_joined, told_left_early, told_unfinalized;
    bool told_failure, told_severe_failure, told_abort;
    int ending_signal;
    struct leftovers *leftovers;
    struct trigger *linger;
    bool lingered;
    size_t bytes_after_exit;
};

/* node.c */
bool node_is_leaving(void);
/* The last job has finished. */
void node_note_idle(void);

/* jobs.c */
struct local_job *local_job_find(uint32_t id);
/* A growing array of them all, oldest first. */
struct local_job **local_jobs(void);
struct local_job *local_job_create(struct frame *frame);
void local_job_finish(struct local_job *job);
struct rank *local_job_rank(struct local_job *job, uint32_t number);
uint32_t rank_local(const struct rank *rank);
void tell_head(const void *body);

/* start.c */
void start_ranks(struct local_job *job);
/* The ranks that are yet to start get the signal when they do, or are given up if it ends the job.
 */
void start_take_signal(struct local_job *job, int signal);
void rank_free_slot(const struct rank *rank);

/* pmi_port.c */
/* Opens a port at which the job's ranks find PMI, and returns its address for $PMI_PORT, or NULL.
 */
const char *pmi_port_open(struct local_job *job, struct error *error);
/* A rank's environment, with that address in place of a descriptor. */
char **pmi_port_environment(struct arena *arena, char *const *entries, const char *address,
                            const struct rank *rank);
/* Accepts NULL. */
void pmi_port_close(struct pmi_port *port);

/* inside_mpi.c */
void inside_mpi_probe(const struct local_job *job);

/* leftovers.c */
/* Deals with the processes that the job's ranks have left. Takes the growing array. */
void leftovers_review(struct local_job *job, pid_t *roots);
/* Their names, or NULL. */
char *leftovers_describe(struct arena *arena, const struct local_job *job);
void leftovers_forget(struct local_job *job);

/* prompts.c */
/* Call it when an outlet has been read, and holds the start of a line. */
void prompts_watch(struct outlet *outlet);

/* pmi_events.c */
extern const struct pmi_events rank_pmi_events;

/* ending.c */
void rank_reached(struct rank *rank, Stage stage);
void rank_exited(void *context, int wait_status);
void rank_aborted(struct rank *rank, int code, const char *text);
void rank_report(struct rank *rank, Cause cause, int code, const char *text);
void local_job_signal(struct local_job *job, int signal);
/* Finishes the job soon if nothing of it is left. */
void local_job_check_end(struct local_job *job);

/* outlets.c */
/* Returns the rank's end, or -1. */
int outlet_open(struct outlet *outlet);
void outlet_pause(struct outlet *outlet, bool paused);
/* Sends on all that the rank has written, credit or not, so that a message can follow it. */
void outlets_drain(struct rank *rank);
/* Closes those that have nothing to read, though somebody holds them open. */
void outlets_close_idle(struct local_job *job);
void outlets_credit(struct local_job *job, uint64_t cost);
/* Sends the start of a line that is held back. */
void outlet_show_fragment(struct outlet *outlet);
void rank_notice(struct rank *rank, const char *format, ...) PRINTF(2, 3);
void local_job_notice(struct local_job *job, const char *format, ...) PRINTF(2, 3);

/* long_lines.c */
/* How much the outlet may read now. If that is 0, it is paused until its turn may have come. */
size_t long_lines_allow(struct outlet *outlet);
/* Call it whenever the outlet's assembler has changed. */
void long_lines_count(struct outlet *outlet);

/* inlets.c */
/* Returns the rank's end, or -1. */
int inlet_open(struct rank *rank);
void inlet_close(struct rank *rank);
void inlets_take(struct local_job *job, struct frame *input);
