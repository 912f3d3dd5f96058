#include "process/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "process/orphans.h"

#define STEM "brood-"
/* The notes in the folder in /dev/shm. The first is a link to "HOST OWNER", made once the folder is
 * locked; the second a link to the other folder, and the third to a link beside that. */
#define DAEMON_NOTE "daemon"
#define FOLDER_NOTE "folder"
#define LINK_NOTE "link"
#define SEGMENT_NOTE "segment."

enum {
    TOKEN_SIZE = 13,
    /* Leaves the MPI libraries room for their own names below it. */
    LONGEST_TMPDIR = PATH_MAX - 1024,
};

static struct {
    uint32_t owner;
    const char *shm_parent;
    char *shm_folder, *wanted, *spare;
    _Atomic(char *) folder; /* one of the last two */
    int locked_fd;
    pthread_mutex_t creating;
    bool created;
} scratch = {.locked_fd = -1, .creating = PTHREAD_MUTEX_INITIALIZER};

/* Each folder has its own token: the name of one must not tell another user that of the other. */
static char *name_inside(const char *parent)
{
    char token[TOKEN_SIZE];
    random_hex(token, sizeof token);
    return xprintf("%s/" STEM "%s", parent, token);
}

static bool is_usable(const char *parent)
{
    return parent && *parent == '/' && strlen(parent) <= LONGEST_TMPDIR &&
           access(parent, W_OK | X_OK) == 0;
}

void scratch_choose(const char *parent)
{
    const char *tmp = text_given(parent) ? parent : getenv("TMPDIR");
    scratch.owner = orphans_choose_owner();
    scratch.spare = name_inside("/tmp");
    scratch.folder = scratch.wanted = is_usable(tmp) ? name_inside(tmp) : scratch.spare;
    scratch.shm_parent = is_usable("/dev/shm")       ? "/dev/shm"
                         : is_usable("/tmp") || !tmp ? "/tmp"
                                                     : tmp;
    scratch.shm_folder = name_inside(scratch.shm_parent);
}

static char *host_prefix(void)
{
    struct utsname system = {0};
    uname(&system);
    return xprintf("%s ", system.nodename);
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void scratch_claim(void)
{
    if (mkdir(scratch.shm_folder, S_IRWXU) < 0)
        return;
    scratch.locked_fd = open_folder(scratch.shm_folder);
    char *host = host_prefix(), *note = xprintf("%s%u", host, scratch.owner);
    if (flock(scratch.locked_fd, LOCK_EX) == 0)
        (void)!symlinkat(note, scratch.locked_fd, DAEMON_NOTE);
    free(note);
    free(host);
}

static bool try_folder(char *folder)
{
    unlinkat(scratch.locked_fd, FOLDER_NOTE, 0);
    (void)!symlinkat(folder, scratch.locked_fd, FOLDER_NOTE);
    scratch.folder = folder;
    if (mkdir(folder, S_IRWXU) < 0)
        return false;
    /* Held until the daemon ends. systemd-tmpfiles removes an old folder unless it is locked. */
    flock(open_folder(folder), LOCK_SH | LOCK_NB);
    return true;
}

bool scratch_create(struct error *error)
{
    pthread_mutex_lock(&scratch.creating);
    bool created = scratch.created =
        scratch.created || try_folder(scratch.wanted) || try_folder(scratch.spare) ||
        FAIL(error, STATUS_RUNTIME, "cannot make %s: %m", scratch.spare);
    pthread_mutex_unlock(&scratch.creating);
    return created;
}

const char *scratch_folder(void)
{
    return scratch.folder;
}

const char *scratch_shm_folder(void)
{
    return scratch.shm_folder;
}

void scratch_create_in_shm(const char *path)
{
    pthread_mutex_lock(&scratch.creating);
    mkdir(scratch.shm_folder, S_IRWXU);
    mkdir(path, S_IRWXU);
    pthread_mutex_unlock(&scratch.creating);
}

bool scratch_link_beside(const char *target, const char *name, struct error *error)
{
    const char *folder = scratch.folder;
    char *path = xprintf("%.*s/%s", (int)(strrchr(folder, '/') - folder), folder, name);
    bool made =
        symlink(target, path) == 0 || FAIL(error, STATUS_RUNTIME, "cannot make %s: %m", path);
    if (made)
        (void)!symlinkat(path, scratch.locked_fd, LINK_NOTE);
    free(path);
    return made;
}

void scratch_expect_segment(const char *name)
{
    char *note = xprintf(SEGMENT_NOTE "%s", name);
    mknodat(scratch.locked_fd, note, S_IFREG | S_IRUSR, 0);
    free(note);
}

void scratch_remove_segment(const char *name)
{
    char *note = xprintf(SEGMENT_NOTE "%s", name);
    /* Most were never made, and even a removal that fails locks /dev/shm for all others. */
    int fd = shm_open(name, O_RDONLY | O_NONBLOCK, 0);
    if (fd >= 0 || errno != ENOENT)
        shm_unlink(name);
    fd_close(&fd);
    unlinkat(scratch.locked_fd, note, 0);
    free(note);
}

static bool read_note(int folder, const char *name, char text[PATH_MAX])
{
    ssize_t length = readlinkat(folder, name, text, PATH_MAX - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* What the notes name goes first, so that a removal which is cut short can be taken up again. */
static void remove_with_notes(const char *shm_folder)
{
    DIR *entries = opendir(shm_folder);
    if (!entries)
        return;
    char other[PATH_MAX];
    if (read_note(dirfd(entries), LINK_NOTE, other))
        unlink(other);
    if (read_note(dirfd(entries), FOLDER_NOTE, other))
        folder_remove(other);
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (text_starts_with(entry->d_name, SEGMENT_NOTE))
            shm_unlink(entry->d_name + strlen(SEGMENT_NOTE));
    closedir(entries);
    folder_remove(shm_folder);
}

void scratch_remove(void)
{
    /* Never unlocked, so that no thread makes the folder after this. */
    pthread_mutex_lock(&scratch.creating);
    /* A login manager may have emptied /dev/shm, notes and all. */
    folder_remove(scratch.folder);
    remove_with_notes(scratch.shm_folder);
}

/* Another host's lock may not show here, should the two share the folder. */
static bool is_abandoned(int fd, uint32_t *owner)
{
    struct stat status;
    char note[PATH_MAX], *host = host_prefix();
    bool abandoned = fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
                     !(status.st_mode & (S_IRWXG | S_IRWXO)) && read_note(fd, DAEMON_NOTE, note) &&
                     text_starts_with(note, host) &&
                     text_to_number(note + strlen(host), UINT32_MAX, owner) &&
                     flock(fd, LOCK_EX | LOCK_NB) == 0;
    free(host);
    return abandoned;
}

static void remove_if_abandoned(const char *path)
{
    int fd = open_folder(path);
    uint32_t owner;
    if (fd >= 0 && is_abandoned(fd, &owner)) {
        orphans_kill_of_owner(owner);
        remove_with_notes(path);
    }
    fd_close(&fd);
}

void scratch_remove_abandoned(void)
{
    DIR *entries = opendir(scratch.shm_parent);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!text_starts_with(entry->d_name, STEM))
            continue;
        char *path = xprintf("%s/%s", scratch.shm_parent, entry->d_name);
        remove_if_abandoned(path);
        free(path);
    }
    closedir(entries);
}
