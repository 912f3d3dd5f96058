/* Enough of PMI-1 for programs that should cost less than an MPI library does. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline int number(const char *text)
{
    if (!text)
        exit(2);
    return (int)strtol(text, NULL, 10);
}

/* Sends a request and returns the answer's line. Exits if that reports a failure. */
__attribute__((format(printf, 1, 2))) static inline const char *pmi(const char *format, ...)
{
    static char answer[2048];
    int fd = number(getenv("PMI_FD"));
    va_list args;
    va_start(args, format);
    vdprintf(fd, format, args);
    va_end(args);
    ssize_t length = read(fd, answer, sizeof answer - 1);
    if (length <= 0)
        exit(2);
    answer[length - 1] = '\0';
    if (strstr(answer, "rc=") && !strstr(answer, "rc=0"))
        exit(2);
    return answer;
}
