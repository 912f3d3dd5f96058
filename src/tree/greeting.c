#include "tree/greeting.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "link/frame.h"

void greeting_print(const char *host)
{
    /* The first newline ends whatever a login script has left open. */
    dprintf(STDOUT_FILENO, "\n" GREETING "%d%s%s\n", FRAME_VERSION, host ? " " : "",
            host ? host : "");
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
