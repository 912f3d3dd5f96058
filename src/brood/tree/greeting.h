/* The lines of text that a new daemon prints on its stdout, among whatever a login script prints:
 *
 *     brood-daemon-speaks-VERSION [HOST]     first of all; the host is named under srun
 *     brood-daemon-answers-CHALLENGE         if it has connected to the head
 *
 * Builds of any age must be able to tell each other apart by the first. */
#pragma once

#include <stdbool.h>

#define GREETING "brood-daemon-speaks-"
#define CHALLENGE_PREFIX "brood-daemon-answers-"
/* Why a host whose greeting has another version is refused. */
#define ANOTHER_BUILD                                                                              \
    "it has another version of brood, or another build of it; install this one at the same path "  \
    "there"

struct greeting {
    bool same_build;
    const char *host; /* within the line, and empty if it names none */
};

/* In one write. Either may be NULL. */
void greeting_print(const char *host, const char *challenge);
/* Whether the line is a greeting. */
bool greeting_parse(const char *line, struct greeting *greeting);
