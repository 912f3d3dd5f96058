/* What a host's name may look like, and when two names mean one host. Nothing here asks DNS. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Accepts [USER@]NAME and [USER@]ADDRESS, and nothing that ssh or a shell would read as more. */
bool host_name_check(const char *name, struct error *error);
/* The name without USER@. */
const char *host_name_bare(const char *name);
bool host_name_is_ipv6(const char *name);
/* Whether two names mean one host: letter case and USER@ do not count, and a short name matches a
 * full one that begins with it. */
bool host_names_match(const char *a, const char *b);
/* What the kernel calls this machine. */
const char *host_name_of_machine(void);
/* Whether it is "localhost", or this machine's name or one of its addresses. A domain that the
 * kernel's name lacks must be the machine's by formats/own_names.h. */
bool host_name_is_local(const char *name);
/* The same, or the name that Slurm has for this machine, which need not be the kernel's. */
bool host_name_is_this_machine(const char *name);

/* Finds, in constant time, the number that was stored under a matching name. A zeroed struct is an
 * empty index. */
struct host_index {
    struct host_index_entry *entries;
};

void host_index_add(struct host_index *index, const char *name, size_t number);
/* -1 if no name matches. An exact match comes before others. */
ptrdiff_t host_index_find(struct host_index *index, const char *name);
void host_index_clear(struct host_index *index);
