/* The part of every daemon that runs ranks: the endpoint PORT_NODE. */
#pragma once

#include "base/error.h"

/* Takes the descriptor number at which ranks will find PMI. Call it before opening others. */
void node_reserve_descriptor(void);
bool node_init(struct error *error);
/* Call it after children_reap(). */
void node_settle(void);
/* Has the head end the jobs that run here, and calls `done` when they are gone or overdue. */
void node_wind_down(void (*done)(void));
/* Kills every rank. `left` is called once the PMIx helper, if there is one, has gone. */
void node_leave(void (*left)(void));
