/* Who watches which job. Each job has a list of viewers, and a child's comes from its parent's, so
 * a spawn or a late watcher changes lists here and nothing anywhere else. */
#pragma once

#include "head/jobs.h"

struct watcher {
    struct address address;
    uint32_t id;
    unsigned references; /* a viewer holds one, and is dropped when it is next met closed */
    bool closed;

    uint32_t wanted; /* channels */
    uint32_t job;    /* the one that was asked for by Watch, or 0 */
    bool every_job;
    bool one_rank;
    uint32_t rank;

    bool is_owner;
    TAILQ_HEAD(, family) owned;
    uint64_t granted; /* the windows of the jobs that it owns */
    uint64_t unconsumed, gap;

    /* Nothing may come before the answer to its Submit. */
    bool muted;
    struct frame **withheld;
};

struct watcher *watcher_find(struct address address, uint32_t id);
void watcher_send(struct watcher *watcher, const void *body, struct blob *bulk);
void watcher_unmute(struct watcher *watcher);
void watcher_tell_end(struct watcher *watcher, const struct job *job);
/* Whether a watcher that owns nothing has yet to consume something. */
bool watchers_are_behind(void);

/* Gives a new job its viewers. */
void watchers_take_job(struct job *job);
void watchers_tell_own_end(struct job *job);
void watchers_conclude(struct job *job);

void watchers_take_watch(const struct frame *request);
void watchers_take_unwatch(const struct frame *request);
/* Closes the watchers of an endpoint that has gone. */
void watchers_drop_endpoint(struct address address);
/* Closes those on all daemons that are lost. */
void watchers_drop_lost(void);

/* The channels of `job` that reach a watcher who asked `top` for `wanted`. */
uint32_t channels_reaching(const struct job *top, uint32_t wanted, const struct job *job);
