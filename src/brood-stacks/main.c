/* Turns snapshots of processes into call stacks. process/snapshot.h has the protocol. */
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "brood-stacks/fold.h"
#include "brood-stacks/unwind.h"
#include "link/handover.h"

enum {
    /* The daemon has given up by then. */
    LONGEST_UNWIND_S = 10
};

int main(void)
{
    static struct snapshot snapshot;
    /* elfutils would wait for downloads. */
    unsetenv("DEBUGINFOD_URLS");
    for (int memory; handover_receive(STDIN_FILENO, &memory); fd_close(&memory)) {
        if (recv(STDIN_FILENO, &snapshot, sizeof snapshot, 0) <
            (ssize_t)offsetof(struct snapshot, stack))
            break;
        alarm(LONGEST_UNWIND_S);
        struct stack_frame *frames = unwind(&snapshot, memory);
        char *text = fold_stack(frames, arrlenu(frames));
        send(STDIN_FILENO, text, MIN(arrlenu(text), LONGEST_STACK_TEXT), MSG_NOSIGNAL);
        arrfree(text);
        arrfree(frames);
        alarm(0);
    }
    return 0;
}
