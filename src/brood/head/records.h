/* All that a head knows. It is one context with no state outside it, and reaches the rest of the
 * DVM only through its endpoint. */
#pragma once

#include "base/containers.h"
#include "base/delta.h"
#include "base/loop.h"
#include "head/history.h"
#include "link/endpoint.h"

/* job_state.c has the table that leads from one to the next. */
enum job_state {
    JOB_QUEUED,   /* it waits for slots */
    JOB_STARTING, /* its daemons start its ranks */
    JOB_RUNNING,
    JOB_RETRYING,     /* it could not start on a host; it is queued again once the rest is killed */
    JOB_START_FAILED, /* a spawn that could not start; its caller is told once the rest is killed */
    JOB_FAILING,      /* a rank has failed, and the others have a moment to leave */
    JOB_TERMINATING,  /* it has been signalled, and its grace time runs */
    JOB_KILLING,
    JOB_EXITED,  /* its own ranks are gone, but not all its descendants */
    JOB_WRITING, /* they are too, and its owner is finishing its files */
    JOB_COMPLETE,
    JOB_STATES
};

/* Each has a list of its own in the head. */
enum job_waits_for {
    WAITS_FOR_SLOTS,
    WAITS_FOR_JOBS,
    WAITS_FOR_HOSTS, /* those that are drained */
};

/* The part of a job that is on one daemon, in the order of the layout's hosts. */
struct job_node {
    uint32_t daemon;
    struct node_ranks {
        uint32_t first, count;
    } node_ranks;
    bool launched, called_init, finished;
    bool exited_before_init; /* a rank there has ended without MPI_Init */
    uint32_t early_rank;
    uint64_t owed; /* credit that it has used and not been given back */
};

/* A command, recorder or PMIx tool that gets the output of jobs. */
struct watcher {
    struct address address;
    uint32_t id;
    unsigned references; /* each viewer holds one; those of a closed watcher go lazily */
    bool closed;
    uint32_t wanted; /* channels */
    uint32_t job;    /* the one that was asked for by Watch, or 0 */
    bool every_job, one_rank;
    uint32_t rank;
    bool is_owner;
    TAILQ_HEAD(, family) owned;
    uint64_t granted; /* the windows of the jobs that it owns */
    uint64_t unconsumed, gap;
    uint32_t failures; /* these two for Submit.max_failures */
    bool has_given_up, knows_of_drained_hosts;
    bool muted; /* nothing may come before the reply to its Submit */
    struct frame **withheld;
};

/* A watcher's view of one job. */
struct viewer {
    struct watcher *watcher;
    uint32_t channels;
    bool direct; /* it watches this job itself, not an ancestor */
};

TAILQ_HEAD(job_list, job);

/* A job that was submitted, with all that it has spawned. */
struct family {
    struct job *root;
    const char *name;             /* the head's copy, or NULL */
    struct job_list jobs;         /* those not complete */
    struct frame *request;        /* the root's Submit, unless that is packed or complete */
    uint32_t origin, origin_port; /* its sender */
    bool no_inherit, outlives_owner, is_running, in_batch;
    bool fills_gap; /* it will be over before the job that it has passed can start */
    uint32_t max_failures;
    struct watcher *owner;
    TAILQ_ENTRY(family) of_owner;
    struct address recorder; /* its owner, if that writes files; else the port is 0 */
    /* For each daemon: the slots that --usize reserves, and those that its ranks take. */
    struct family_slots {
        uint32_t key;
        uint32_t reserved, busy;
    } * slots_by_daemon;
    struct help_kind {
        char *key;
        uint32_t value; /* how many were left out */
    } * helps;
    struct transition {
        uint64_t time_us;
        const char *event;
        uint32_t job, parent, status;
    } * transitions;
    uint64_t living_ranks; /* those that were launched, less those that have died */
    struct history history;
    TAILQ_ENTRY(family) with_history;
};

struct usage {
    uint64_t cpu_us, max_rss_bytes;
};

struct job {
    struct head *head;
    uint32_t id;
    enum job_state state;
    struct job *parent;
    struct family *family;
    Forwarding *forwarding; /* may be NULL */
    uint32_t reaching_root; /* the channels that a watcher of the whole family gets */
    bool disconnected;      /* from its parent */
    uint8_t waits_for;      /* while it is queued: an enum job_waits_for */
    char *command, *hosts;
    uint32_t size; /* until it starts, the ranks that it asks for by number */
    uint32_t grace_ms;
    uint64_t began_ms, ended_ms;
    uint32_t status;            /* of its own first failure */
    uint32_t family_status;     /* of the first in it or any descendant */
    uint32_t unfinished;        /* it and its descendants that have not exited */
    uint32_t unfinalized_child; /* one that has exited without PMI's finalize */
    struct usage usage;         /* on the hosts where it or a descendant has finished */
    uint64_t forgotten_bytes;
    uint64_t timeout_ms; /* it holds for the descendants too */
    struct loop_event *timeout;
    struct viewer *viewers;
    TAILQ_ENTRY(job) in_family, in_list; /* the second: job_list_of(), head->running, head->past */
    struct run *run;                     /* NULL while it is packed, and once it has exited */
    struct delta *packed;                /* see job_pack() */
};

struct name_key {
    char *key;
    bool value;
};

/* The starts of a queued job that have failed. */
struct failed_starts {
    uint32_t count;
    struct failed_host {
        uint32_t daemon;
        uint32_t successes; /* the host's count, as of then */
    } * hosts;
    struct error first; /* its text follows "job N, " */
    /* The Forget after the last, and how many PMIx helpers have yet to reply to it. */
    uint64_t forget_tag;
    size_t unforgotten;
    bool had_ranks_elsewhere, has_told_of_wait;
};

/* What is only needed until a job has exited. */
struct run {
    struct frame *request;
    const struct frame *awaiting_reply; /* the same, until it has its reply */
    const Submit *submit;
    JobSpec *spec;
    struct arena arena, layout_arena;
    struct job_wait {
        uint32_t host_changes; /* the head's count, when this was worked out */
        uint32_t least_slots;  /* it cannot start while fewer are free */
    } wait;
    Launch launch;
    struct job_node *nodes;
    struct {
        uint32_t key;
        struct job_node *value;
    } * node_of;
    uint32_t unlaunched, unfinished;
    uint64_t last_finish_ms; /* on any of its hosts */
    uint64_t window;
    const struct error *start_error;
    struct failed_starts *failed_starts; /* NULL if there are none */
    struct loop_event *next_signal;
    uint32_t *known_to_pmix;    /* daemons */
    struct collective **fences; /* those that name it */
    struct name_key *names;     /* those that it has published */
    struct lookup **lookups;    /* its own that wait */
    SoftCount **soft;
    size_t n_soft;
    bool *dead; /* for each rank; NULL until the job has survived a death */
    /* For failures.c and missing_ranks.c. */
    bool has_shown_core;
    struct frame *held_abort; /* a RankFailed that does not count yet */
    bool called_init, exited_before_init;
    uint32_t unfinalized_rank, unfinalized_daemon, probe_delay_ms;
    struct loop_event *abort_delay, *probe, *peer_check;
};

struct head {
    struct endpoint *endpoint;
    const Dvm *dvm;
    struct hosts *hosts;
    uint32_t host_changes; /* goes up with any change of a host but that of its `used` */
    uint32_t changes_seen_by_queue;
    uint32_t *to_remove;      /* daemons */
    uint32_t *suspects;       /* the daemons where the last start of a job has failed */
    struct frame **additions; /* requests for a host whose former daemon is still leaving */
    struct slot_table *slot_table;
    struct gpus *gpus;
    struct shapes *shapes;
    bool ready;
    struct error start_failure; /* why it never will be */
    struct frame **early_requests;

    struct {
        uint32_t key;
        struct job *value;
    } * jobs;
    uint32_t last_job;
    uint8_t *statuses; /* of each complete job with its descendants, by number */
    struct {
        char *key;
        uint32_t value; /* the latest job with that name */
    } * job_names;
    struct job_list queue, past;
    struct job_list
        running; /* the first job of each family, from its start until all have exited */
    size_t running_with_timeout;
    /* What backfill.c has found for the first queued job. It holds until a job ends that does not
     * merely fill the gap. */
    struct known_gap {
        uint32_t job, host_changes;
        uint64_t terminate_ms, kill_ms, spare_slots;
    } known_gap;
    /* Queued jobs that are passed over until their dependencies succeed, or the hosts change. */
    struct job_list dependent, needing_hosts;
    struct {
        uint32_t key;
        uint32_t *value; /* the jobs that wait for it */
    } * dependents;
    struct awaited_jobs {
        uint32_t key;
        uint32_t left; /* how many of `jobs` have not succeeded yet */
        uint32_t *jobs;
    } * awaited_by;
    struct frame **waits_for_all;
    uint8_t *failures_told; /* a growing array for wait_all.c, by job */
    struct {
        struct address key;
        bool value;
    } * recorders; /* those that have had a job since the last wait for all */
    struct delta_store packed_submits;
    size_t past_count, past_output;
    TAILQ_HEAD(, family) with_history;

    struct {
        struct address key;
        struct watcher_entry {
            uint32_t key; /* its id */
            struct watcher *value;
        } * value;
    } * watchers;
    struct watcher *
        *pending_watchers; /* those that want every job, or one that does not exist yet */
    struct {
        char *key;
        struct collective **value; /* oldest first */
    } * fences;
    struct {
        char *key;
        struct frame *value; /* the Fence that made it */
    } * groups;
    uint32_t last_context_id, launched_ranks;
    struct published *names;
    struct {
        char *key;
        struct lookup **value; /* oldest first */
    } * lookups;               /* those that wait, each under one name that it lacks */
    struct name_key *tools_names;
    struct lookup **tools_lookups;
    LIST_HEAD(, delivery) deliveries;
    LIST_HEAD(, inquiry) inquiries;
    LIST_HEAD(, collection) collections;
    struct address *trace_readers;
    char **start_trace; /* the lines from before it was ready, for the DVM's creator */

    /* Lower modules fire these, so that they need not include queue.h or stopping.h. */
    struct loop_event *schedule;
    struct loop_event *jobs_completed; /* for those in `completed` */
    uint32_t *completed;
    struct loop_event *stop_check; /* NULL until the DVM is stopping */
    struct stop *stop;
};
