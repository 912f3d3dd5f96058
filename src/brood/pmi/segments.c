#include "pmi/segments.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "process/scratch.h"

#define FOLDER "/dev/shm/"
#define RANDOM_NAME FOLDER "mpich_shar_tmp"

static void expect(struct pmi_job *job, char *name)
{
    scratch_expect_segment(name);
    arrput(job->segments, name);
}

/* MPICH 5 names them after the FNV-1a hash of the key space. */
void segments_expect(struct pmi_job *job)
{
    uint32_t hash = 2166136261U;
    for (const char *byte = job->name; *byte; byte++)
        hash = (hash ^ (unsigned char)*byte) * 16777619U;
    expect(job, arena_printf(&job->arena, "mpich_shm_%x_%u", hash, job->host));
    expect(job, arena_printf(&job->arena, "mpich_vci_%x_%u", hash, job->host));
}

/* MPICH 3 takes a random name, and tells the other ranks: from 3.4 on, in hexadecimal. */
void segments_look_in(struct pmi_job *job, const char *value)
{
    char path[sizeof RANDOM_NAME "XXXXXX"] = "";
    for (size_t i = 0; i + 1 < sizeof path && isxdigit(value[0]) && isxdigit(value[1]); i++) {
        path[i] = (char)strtoul((char[]){value[0], value[1], '\0'}, NULL, 16);
        value += 2;
    }
    const char *found = *path ? path : value;
    if (text_starts_with(found, RANDOM_NAME) && !strchr(found + strlen(FOLDER), '/'))
        expect(job, arena_strdup(&job->arena, found + strlen(FOLDER)));
}

void segments_remove(struct pmi_job *job)
{
    FOR_EACH (name, job->segments)
        scratch_remove_segment(*name);
    arrfree(job->segments);
}
