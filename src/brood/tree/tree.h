/* This daemon's place in the tree: starting children, watching links, and leaving.
 *
 * Shutdown spreads from the head, or from the daemon that a command sends it to. Each passes it to
 * its other neighbours and exits after they have, so the end of a link means that all beyond it is
 * clean.
 *
 * A daemon that leaves by itself waits for the children that are Leaving too, as at a scheduler's
 * time limit. It closes the links of the others, which call the head (rejoin.c). It then sends the
 * head Left, and exits on the reply. One that has no way to the head sends its children CutOff. */
#pragma once

#include "link/link.h"

struct tree_handlers {
    /* The daemon must go: it was told to, or has lost its parent and found no other. */
    void (*must_leave)(void);
    /* After tree_leave(): every neighbour that is waited for has gone. */
    void (*left)(void);
};

void tree_init(const struct tree_handlers *handlers);
/* Joins the parent at the other end of the link, and says hello to the head. It borrows `start`,
 * which is NULL if that parent is the head. */
void tree_join(struct link *link, const char *parent_host, const StartDaemon *start);
/* Takes a link from a login of the head to this host. */
void tree_take_login(struct link *link);
/* If the DVM stops, passes Shutdown to every neighbour but the one that sent it. */
void tree_leave(void);
/* After `left`. Calls `done` once the head has all output, or at once if it need not. */
void tree_close_link(void (*done)(void));
/* The fault that has cut this daemon off from the head, or "". */
const char *tree_loss(void);

/* Start daemons as children of this one. The head gets a Hello or a Lost for each. */
void tree_start_child(const StartDaemon *start);
void tree_start_by_scheduler(const Scheduler *scheduler, StartDaemon **children, size_t count);
