/* The findings of `brood doctor`. Hosts with the same finding share a line. */
#pragma once

#include "cli/doctor.h"

struct finding {
    size_t host; /* its index in the DVM */
    enum verdict verdict;
    enum topic topic;
    const char *text;
};

/* Sorts and prints the findings, and returns the command's status. */
int doctor_report(struct arena *arena, const DvmSpec *dvm, struct finding *findings, size_t count);
