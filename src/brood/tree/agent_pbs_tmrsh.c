/* PBS: a task of the job. pbs_tmrsh gives a task no stdin, passes no variable, and sends its output
 * to that of the job, while other users can read its arguments. So the streams pass through a
 * private folder under $HOME. A shell manages it, so that no daemon waits on those files. */
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"
#include "tree/agent.h"

/* $0 is the folder and $1 the task's script. The rest is the command that starts the task. */
static const char keep_folder[] = "mkdir -m 700 \"$0\" || exit\n"
                                  "trap 'rm -rf \"$0\"' EXIT\n"
                                  "trap 'exit 143' HUP INT TERM\n"
                                  "printf '%s\\n' \"$1\" >\"$0/task\" && cat >\"$0/in\" || exit\n"
                                  "shift\n"
                                  "\"$@\"\n"
                                  "status=$?\n"
                                  "cat \"$0/out\" 2>/dev/null\n"
                                  "exit $status";

static char *task_script(struct arena *arena, char *const *command)
{
    size_t count = text_count_words(command);
    return arena_printf(arena, "exec %s <\"${0%%/*}/in\" >\"${0%%/*}/out\" 2>&1",
                        text_shell_join(arena, command, count));
}

static void plan_task(struct arena *arena, const struct agent_request *request,
                      struct agent_plan *plan)
{
    char token[17];
    random_hex(token, sizeof token);
    const char *home = getenv("HOME");
    char *folder = arena_printf(arena, "%s/.brood-%s", home ? home : "", token);
    agent_add_all(plan, (char *[]){"/bin/sh", "-c", (char *)keep_folder, folder,
                                   task_script(arena, request->command), NULL});
    agent_add_own(plan, request);
    agent_add(plan, request->hosts[0]->allocated->name);
    agent_add(plan, "/bin/sh");
    agent_add(plan, arena_printf(arena, "%s/task", folder));
    plan->name = request->own.items[0];
}

static char *own_folder(struct arena *arena)
{
    const char *root = getenv("PBS_EXEC");
    return arena_printf(arena, "%s/bin", root ? root : "/opt/pbs");
}

const struct agent agent_pbs_tmrsh = {
    .program = "pbs_tmrsh",
    .scheduler = "PBS",
    .names = "pbs tm pbs_tmrsh",
    .streams_are_deferred = true,
    .plan = plan_task,
    .folder = own_folder,
};
