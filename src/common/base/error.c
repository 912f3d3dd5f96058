#include "base/error.h"

#include <stdio.h>
#include <unistd.h>

void error_set(struct error *error, int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error->status = status;
    vsnprintf(error->text, sizeof error->text, format, args);
    va_end(args);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    char context[sizeof error->text / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
    error_set(error, inner.status, "%s: %s", context, inner.text);
}

int error_report(const struct error *error)
{
    say("%s", error->text);
    return error->status;
}

static PRINTF(1, 0) void say_list(const char *format, va_list args)
{
    char text[4096];
    vsnprintf(text, sizeof text, format, args);
    fprintf(stderr, "brood: %s\n", text);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(format, args);
    va_end(args);
    _exit(STATUS_RUNTIME);
}
