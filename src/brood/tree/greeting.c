#include "tree/greeting.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/text.h"
#include "link/frame.h"

void greeting_print(const char *host, const char *challenge)
{
    char *text = NULL;
    /* The first newline ends whatever a login script has left open. */
    text_append(&text, "\n" GREETING "%d%s%s\n", FRAME_VERSION, host ? " " : "", host ? host : "");
    if (challenge)
        text_append(&text, CHALLENGE_PREFIX "%s\n", challenge);
    fd_write_all(STDOUT_FILENO, text, arrlenu(text));
    arrfree(text);
}

bool greeting_parse(const char *line, struct greeting *greeting)
{
    if (!text_starts_with(line, GREETING))
        return false;
    const char *rest = line + strlen(GREETING);
    uint32_t version;
    greeting->same_build =
        text_take_number(&rest, UINT32_MAX, &version) && version == FRAME_VERSION;
    greeting->host = *rest == ' ' ? rest + 1 : "";
    return true;
}
