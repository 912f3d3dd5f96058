/* Connections to the head from daemons that are not authenticated yet. start_scheduler.c has the
 * exchange. For this folder alone. */
#pragma once

#include "link/link.h"

enum {
    PROOF_SIZE = 33 /* a challenge or a password: hexadecimal digits and a NUL */
};

struct caller;

/* Takes the stream. A caller that brings a password is given to `has_password`, which must accept
 * or drop it. Any other is sent a challenge. */
void callers_take(struct stream *stream,
                  void (*has_password)(struct caller *caller, const char *password));
/* The one that was sent this challenge, or NULL. */
struct caller *callers_find(const char *challenge);

/* The host that it says it is on, which may be empty. */
const char *caller_host(const struct caller *caller);
/* Both free the caller. */
struct link *caller_accept(struct caller *caller);
void caller_drop(struct caller *caller);
