/* The connected tools. Each has a queue of what it is yet to be sent, which moves only as fast as
 * the tool reads, and which keeps a job's end behind the job's output. */
#pragma once

#include "base/containers.h"
#include "brood-pmix/internals.h"

struct tool;

/* Small, so that it costs less than output_cost() allows for. */
struct queued_output {
    STAILQ_ENTRY(queued_output) entry;
    void (*deliver)(struct tool *tool, const struct queued_output *output);
    struct blob *bytes;
    uint32_t watcher, job, rank;
    uint32_t detail; /* for `deliver` to read */
};

struct tool {
    LIST_ENTRY(tool) entry;
    struct pmix_peer_t *peer;
    pmix_proc_t name;
    int fd;
    STAILQ_HEAD(, queued_output) queue;
    struct loop_event *writable;
    unsigned pauses;
};

void tools_serve(pmix_server_module_t *module);
/* Does nothing if the tool is known. */
void tools_add(struct pmix_peer_t *peer, const pmix_proc_t *name, int fd);
void tool_destroy(struct tool *tool);
/* These two give NULL for a peer that is no tool. */
struct tool *tools_find(const struct pmix_peer_t *peer);
struct tool *tools_find_by_fd(int fd);

/* Copies the output and shares its bytes. */
void tool_enqueue(struct tool *tool, const struct queued_output *output);
/* The queue stands still until each pause has been ended. */
void tool_pause(struct tool *tool);
void tool_resume(struct tool *tool);

/* A number for a Watch or a Submit that no other has. */
uint32_t tools_new_watcher(void);
/* Raises the job-end event for every tool. False if the message is for another watcher. */
bool tools_take_ended(const Ended *ended);
