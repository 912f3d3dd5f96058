/* A function that can fail returns false or NULL and fills in a struct error. The outermost caller
 * prints it, once. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* The exit statuses that brood chooses itself. */
enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_TIMEOUT = 124,
    STATUS_RUNTIME = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct error {
    int status;
    char text[1024];
};

/* Sets *error and is false, so that a function can `return FAIL(...)`. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
/* The same for an error that is set already, and gets a prefix. */
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)

void error_set(struct error *error, int status, const char *format, ...) PRINTF(3, 4);
/* Puts "CONTEXT: " before the text. */
void error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);
/* Prints the error and returns its status. */
int error_report(const struct error *error);

/* Writes "brood: TEXT" and a newline to stderr. */
void say(const char *format, ...) PRINTF(1, 2);
/* For what cannot fail on a working system: says it and exits with STATUS_RUNTIME. */
_Noreturn void die(const char *format, ...) PRINTF(1, 2);
