#include "process/scratch.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "base/text.h"

#define SEGMENT_NOTE "segment."

enum {
    TOKEN_SIZE = 13,
    /* Leaves the MPI libraries room for their own names below it. */
    LONGEST_TMPDIR = PATH_MAX - 1024,
};

static char *folder, *spare_folder, *shm_folder;
static bool uses_spare, created;

/* Each folder has its own token: the name of one must not tell a stranger that of the other. */
static char *name_inside(const char *parent)
{
    char token[TOKEN_SIZE];
    random_hex(token, sizeof token);
    return xprintf("%s/brood-%s", parent, token);
}

void scratch_choose(void)
{
    const char *tmp = getenv("TMPDIR");
    spare_folder = name_inside("/tmp");
    bool usable =
        tmp && *tmp == '/' && strlen(tmp) <= LONGEST_TMPDIR && access(tmp, W_OK | X_OK) == 0;
    folder = usable ? name_inside(tmp) : spare_folder;
    shm_folder = name_inside("/dev/shm");
}

bool scratch_create(struct error *error)
{
    if (created)
        return true;
    uses_spare = mkdir(folder, S_IRWXU) < 0;
    created = !uses_spare || mkdir(spare_folder, S_IRWXU) == 0;
    return created || FAIL(error, STATUS_RUNTIME, "cannot make %s: %m", spare_folder);
}

const char *scratch_folder(void)
{
    return uses_spare ? spare_folder : folder;
}

const char *scratch_shm_folder(void)
{
    return shm_folder;
}

void scratch_expect_segment(const char *name)
{
    struct error ignored;
    if (!scratch_create(&ignored))
        return;
    char *note = xprintf("%s/" SEGMENT_NOTE "%s", scratch_folder(), name);
    mknod(note, S_IFREG | S_IRUSR, 0);
    free(note);
}

void scratch_remove_segment(const char *name)
{
    char *note = xprintf("%s/" SEGMENT_NOTE "%s", scratch_folder(), name);
    shm_unlink(name);
    unlink(note);
    free(note);
}

void scratch_remove(void)
{
    folder_remove(shm_folder);
    /* A keeper does not know which of the two its daemon has made. */
    uses_spare = access(folder, F_OK) < 0;
    DIR *entries = opendir(scratch_folder());
    if (entries) {
        for (const struct dirent *entry; (entry = readdir(entries));)
            if (text_starts_with(entry->d_name, SEGMENT_NOTE))
                scratch_remove_segment(entry->d_name + strlen(SEGMENT_NOTE));
        closedir(entries);
        folder_remove(scratch_folder());
    }
}
