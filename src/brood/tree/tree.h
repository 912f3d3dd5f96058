/* This daemon's place in the tree: starting children, watching links, and leaving. */
#pragma once

#include "link/link.h"

struct tree_handlers {
    /* The daemon must go: it was told to, or has lost its parent. */
    void (*must_leave)(void);
    /* After tree_leave(): every neighbour that is waited for has gone. */
    void (*left)(void);
};

void tree_init(const struct tree_handlers *handlers);
/* Joins the parent at the other end of the link, and says hello to the head. */
void tree_join(struct link *link, const char *parent_host);
/* Passes Shutdown to every neighbour but the one that sent it; if none did, only to children. */
void tree_leave(void);
/* After `left`. Calls `done` once the parent has read all output, or at once if it need not. */
void tree_say_farewell(void (*done)(void));
/* The fault that has cut this daemon off from the head, or "". */
const char *tree_loss(void);

/* Start daemons as children of this one. The head hears of each by Hello or Lost. */
void tree_start_child(const StartDaemon *start);
void tree_start_by_scheduler(const Scheduler *scheduler, StartDaemon **children, size_t count);
