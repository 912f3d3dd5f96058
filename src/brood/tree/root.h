/* What the head's daemon does with messages between daemons; branch.h is the other end. It knows
 * each daemon's parent, and it alone decides that a daemon is lost.
 *
 * A child of the head is lost when its link ends. Any other daemon may only have lost its parent,
 * or the remote shell between them, and then calls the head (rejoin.c). It gets a moment for that
 * after its parent has reported it Lost, and longer after that parent was itself lost. Meanwhile
 * its messages are kept (sequence.h), and its jobs know of nothing. A lost daemon is never taken
 * back. */
#pragma once

#include "link/endpoint.h"

struct root;

struct root_handlers {
    /* A message from another daemon, which may be for a third. */
    frame_handler *deliver;
    /* Once for a daemon that was up, and for each that is reported not to have started. */
    void (*lost)(void *context, uint32_t daemon, const char *reason);
    /* May be NULL. Its parent was lost a moment ago, and it has not called yet. */
    void (*absent)(void *context, uint32_t daemon);
    void *context;
};

/* How long a daemon tries to connect to the head, and how long it waits for the head's login. */
uint32_t root_call_timeout_ms(const Dvm *dvm);
uint32_t root_login_timeout_ms(const Dvm *dvm);

struct root *root_create(const Dvm *dvm, struct root_handlers handlers);
void root_destroy(struct root *root);

/* Whether it has said Hello, and is not lost. Messages for any other are dropped. */
bool root_reaches(struct root *root, uint32_t daemon);
void root_send(struct root *root, const struct message *message);
/* To `message->to.port` on each daemon, once even if it is named twice. */
void root_multicast(struct root *root, const struct message *message, const uint32_t *daemons,
                    size_t count);
/* A frame from a child. */
void root_take(struct root *root, struct link *link, struct frame *frame);

/* Makes the sender of a Rejoin a child, over this link, unless that is refused. */
bool root_rejoin(struct root *root, struct link *link, struct frame *rejoin);
/* Sends no more over the link of this child. */
void root_forget_link(struct root *root, uint32_t child, const struct link *link);
/* For a daemon that has said that it leaves. */
void root_lose(struct root *root, uint32_t daemon, const char *reason);
/* `parent` reports one of its children. */
void root_take_lost(struct root *root, uint32_t parent, const Lost *lost);
