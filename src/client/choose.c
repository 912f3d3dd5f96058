#include "client/choose.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    MOST_RETRIES = 5
};
struct choice {
    struct door door;
    int fd;
};

static bool fits(const struct door *door, const char *wanted, bool may_be_private)
{
    if (wanted)
        return text_equal(door->name, wanted) || text_equal(door->unique, wanted);
    return *door->name || may_be_private;
}

/* A growing array with one door of each DVM that lets us in. Simulated hosts give it several. */
static struct choice *enter_all(const char *wanted, bool may_be_private, bool patiently)
{
    struct choice *choices = NULL;
    struct door *doors = door_list();
    FOR_EACH (door, doors) {
        bool is_new = fits(door, wanted, may_be_private);
        FOR_EACH (choice, choices)
            is_new = is_new && !text_equal(choice->door.unique, door->unique);
        int fd = is_new ? door_enter(door, patiently) : -1;
        if (fd >= 0)
            arrput(choices, ((struct choice){*door, fd}));
    }
    arrfree(doors);
    return choices;
}

static size_t leave_all(struct choice *choices)
{
    size_t count = arrlenu(choices);
    FOR_EACH (choice, choices)
        close(choice->fd);
    arrfree(choices);
    return count;
}

struct rivals find_rivals(const char *name, const char *own_unique)
{
    struct choice *choices = enter_all(name, false, false);
    struct rivals rivals = {0};
    FOR_EACH (choice, choices) {
        int order = own_unique ? strcmp(choice->door.unique, own_unique) : -1;
        rivals.before |= order < 0;
        rivals.after |= order > 0;
    }
    leave_all(choices);
    return rivals;
}

static void explain(const char *wanted, struct choice *matching, struct error *error)
{
    struct choice *listed = matching ? matching : enter_all(NULL, true, false);
    char *names = NULL;
    FOR_EACH (choice, listed) {
        const struct door *door = &choice->door;
        bool by_name = *door->name && !(wanted && matching);
        text_append(&names, "%s%s%s", names ? ", " : "", by_name ? door->name : door->unique,
                    *door->name ? "" : " (private)");
    }
    if (matching)
        error_set(error, STATUS_USAGE, "several DVMs run on this host; choose one with --dvm: %s",
                  names);
    else if (wanted)
        error_set(error, STATUS_RUNTIME, "no DVM named %s runs on this host%s%s", wanted,
                  names ? "; these do: " : "; `brood start` makes one", names ? names : "");
    else if (names)
        error_set(error, STATUS_RUNTIME,
                  "no persistent DVM runs on this host; --dvm chooses a private one: %s", names);
    else
        error_set(error, STATUS_RUNTIME, "no DVM runs on this host; `brood start` makes one");
    arrfree(names);
    leave_all(listed);
}

int choose_dvm(const char *wanted, bool may_be_private, struct door *door, struct error *error)
{
    struct choice *choices = enter_all(wanted, may_be_private, false);
    /* The kernel's list is read in pieces, and skips a socket if one beside it closes meanwhile. */
    for (int again = 0; !choices && again < MOST_RETRIES; again++)
        choices = enter_all(wanted, may_be_private, again == 0);
    if (arrlen(choices) != 1) {
        explain(wanted, choices, error);
        return -1;
    }
    int fd = choices[0].fd;
    *door = choices[0].door;
    arrfree(choices);
    return fd;
}
