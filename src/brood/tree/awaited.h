/* Tells an inner daemon how long a message on its way up should wait for others like it.
 *
 * The daemon sees each multicast from the head, so it knows which daemons at or below it have a
 * part in a job or have been asked something. A round is one report from each of these. Only speed
 * depends on this knowledge: a round that never ends delays its reports by branch.c's timeout.
 *
 * The replies to a request that the head sends with endpoint_request_each() are a round whatever
 * their kind. Any other kind of message needs a row in `kinds` of awaited.c. */
#pragma once

#include "link/frame.h"

enum urgency {
    SEND_ALONE, /* no others are known to come */
    SEND_LATER,
    SEND_ALL, /* it ends a round, or makes one void */
};

/* A zeroed struct is ready. */
struct awaited {
    struct awaited_job *jobs;
    struct awaited_replies *replies;
};

/* `frame` goes to `daemons`, a growing array of those at or below this one. */
void awaited_note_multicast(struct awaited *awaited, struct frame *frame, const uint32_t *daemons);
/* Call it once for each message that goes up. */
enum urgency awaited_note_report(struct awaited *awaited, const struct message *message);
/* Its messages no longer come this way. */
void awaited_forget_daemon(struct awaited *awaited, uint32_t daemon);
void awaited_clear(struct awaited *awaited);
