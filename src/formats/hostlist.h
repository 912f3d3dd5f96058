/* Host names and lists of them, such as a:2,n[01-64]. */
#pragma once

#include "base/error.h"
#include "schema/schema.h"

/* Whether two names mean one host, without asking DNS: letter case does not count, and a short
 * name matches a full one that begins with it. */
bool host_names_match(const char *a, const char *b);
/* Whether the name means this machine, again without DNS. */
bool host_name_is_local(const char *name);
/* The names in short, as in n[1-3],big. */
char *hostlist_compress(struct arena *arena, const char *const *names, size_t count);
