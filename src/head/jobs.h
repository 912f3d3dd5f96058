/* The head's records of jobs and families.
 *
 * A job is QUEUED until it has slots, STARTING until every daemon has started its ranks, RUNNING,
 * ENDING once it is being put down, and ENDED when every daemon has finished with it. It is
 * concluded when its descendants have ended too, and then remembered for a while. */
#pragma once

#include "base/containers.h"
#include "base/loop.h"
#include "head/history.h"
#include "link/frame.h"

/* The part of a job that is on one daemon. Shares are in the order of the layout's hosts. */
struct share {
    uint32_t daemon;
    bool launched, finished;
    bool left_early; /* a rank there has ended without MPI_Init */
    uint32_t early_rank;
    uint64_t owed; /* credit that it has used and not been given back */
};

/* A watcher's view of one job. */
struct viewer {
    struct watcher *watcher;
    uint32_t channels;
    bool direct; /* it watches this job itself, not an ancestor */
};

TAILQ_HEAD(job_list, job);

struct family {
    struct job *root;
    struct job_list jobs; /* those not concluded */
    struct frame *request;
    const JobSpec *spec; /* the root's, until the family is concluded */
    uint32_t origin;
    bool no_inherit;

    struct watcher *owner;
    TAILQ_ENTRY(family) of_owner;
    bool outlives_owner, awaits_owner, is_owners_last;
    struct address recorder; /* the owner that was awaited; its port is 0 if there was none */

    /* For each daemon: the slots that --usize reserves, and those that its ranks take. */
    struct holding {
        uint32_t key;
        uint32_t reserved, busy;
    } * holdings;
    struct help_kind {
        char *key;
        uint32_t value; /* how many were left out */
    } * helps;
    struct history history;
    TAILQ_ENTRY(family) with_history;
};

struct job {
    uint32_t id;
    JobState state;
    struct job *parent;
    struct family *family;
    Forwarding forwarding;
    uint32_t reaching_root; /* the channels that a watcher of the whole family gets */
    char *command, *hosts;
    uint32_t size;
    uint64_t began_ms, ended_ms;

    uint32_t status;        /* of its own first failure */
    uint32_t family_status; /* of the first in it or any descendant */
    uint32_t unfinished;    /* it and its descendants that have not ended */
    uint64_t forgotten_bytes;
    bool disconnected;          /* from its parent */
    uint32_t unfinalized_child; /* a job of its own spawning that has left MPI that way */
    uint64_t timeout_ms;        /* it holds for the descendants too */
    struct trigger *timeout;
    struct viewer *viewers;
    TAILQ_ENTRY(job) in_family, in_line; /* the second is for the queue, later for the past */

    struct run *run; /* NULL once it has ended */
};

/* What is only needed until a job ends. */
struct run {
    struct frame *request;
    const Submit *submit;
    JobSpec *spec;
    struct arena arena, layout_arena;
    Launch launch;
    struct share *shares;
    struct {
        uint32_t key;
        struct share *value;
    } * share_of;
    uint32_t unlaunched, unfinished;
    uint64_t window;

    bool answered;
    struct error *stillborn; /* why a spawn could not start */
    bool joined, left_early;
    /* The first rank that has exited without finalize. */
    uint32_t unfinalized_rank, unfinalized_daemon;
    struct trigger *peer_check;
    uint32_t *known_to_pmix; /* daemons */
    bool has_names;

    struct trigger *escalation, *probe, *abort_delay;
    struct frame *held_abort; /* a RankFailed that does not count yet */
    int next_signal;
    uint32_t probe_delay_ms;
};

/* Holds the Submit. A spawn's spec is completed from its parent's. */
struct job *job_create(struct frame *request, struct job *parent);
/* Undoes that for a job that nobody has heard of. */
void job_discard(struct job *job);
/* NULL if there is none, or none any more. */
struct job *job_find(uint32_t id);
/* The same, refusing the request in that case. */
struct job *job_find_for(const struct frame *request, uint32_t id);
/* Whether it ended so long ago that only the status of its family is kept. */
bool job_is_forgotten(uint32_t id, uint32_t *status);
uint32_t job_next_id(void);
/* A growing array of the ids of all jobs that are remembered, or only of those not concluded. */
uint32_t *job_ids(bool concluded_too);
/* The same for a job and its descendants that have not ended. */
uint32_t *job_ids_below(const struct job *top);
size_t jobs_unconcluded(void);

bool job_descends_from(const struct job *job, const struct job *ancestor);
/* For the job and for its ancestors, unless an earlier failure has set theirs. */
void job_record_status(struct job *job, uint32_t status);
/* NULL if the job has no rank there, or has ended. */
struct share *job_share(const struct job *job, uint32_t daemon);
/* Sends to PORT_NODE wherever the job has not finished, and returns to how many daemons. */
size_t job_tell_nodes(const struct job *job, uint64_t tag, const void *body, struct blob *bulk);

/* Frees what only a running job needs. */
void job_drop_run(struct job *job);
/* Moves a concluded job to the past, and forgets the oldest there. */
void job_retire(struct job *job);
