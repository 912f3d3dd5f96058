/* Parsers for what the kernel says about a process's memory and its core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
    uint64_t start, end;
    bool is_code;
    const char *file; /* the end of the line: the inode, spaces and the path */
    const char *path; /* may be empty */
};

/* A line of /proc/PID/maps without its newline: START-END PERMISSIONS OFFSET DEVICE INODE PATH. The
 * result points into it. */
bool mapping_parse(const char *line, struct mapping *mapping);
/* A growing array with kernel.core_pattern as one for glob(), or NULL if it names no file. */
char *core_pattern_to_glob(const char *setting, pid_t pid);
