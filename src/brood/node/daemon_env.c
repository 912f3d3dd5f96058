#include "node/daemon_env.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "link/frame.h"
#include "model/variables.h"
#include "tree/self.h"

/* A digest of each NAME=VALUE, and a comma after it. */
#define INHERITED "BROOD_INHERITED"

enum {
    DIGEST_LENGTH = 13
};

static char **own;

static void write_digest(char *digest, char *entry)
{
    uint64_t hash = stbds_hash_string(entry, 0);
    for (int i = 0; i < DIGEST_LENGTH - 1; i++, hash >>= 5)
        digest[i] = "0123456789abcdefghijklmnopqrstuv"[hash & 31];
    digest[DIGEST_LENGTH - 1] = ',';
}

static void list_inherited(void)
{
    char *list = NULL;
    for (char **entry = environ; *entry; entry++)
        write_digest(arraddnptr(list, DIGEST_LENGTH), *entry);
    arrput(list, '\0');
    setenv(INHERITED, list, true);
    arrfree(list);
}

static void collect_own(void)
{
    const char *inherited = getenv(INHERITED);
    for (char **entry = environ; *entry; entry++) {
        char digest[DIGEST_LENGTH + 1] = "";
        write_digest(digest, *entry);
        if (!(inherited && strstr(inherited, digest)) && strchr(*entry, '=') &&
            !variable_is_from_launcher(*entry) && !variable_describes_daemon(*entry))
            arrput(own, *entry);
    }
}

void daemon_env_init(void)
{
    if (self.daemon == HEAD_DAEMON)
        list_inherited();
    else
        collect_own();
}

char **daemon_env_own(void)
{
    return own;
}
