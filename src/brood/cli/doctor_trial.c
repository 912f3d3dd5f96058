#include "cli/doctor_trial.h"

#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "base/install.h"
#include "base/text.h"
#include "process/child.h"

/* Only what bears on PMIx, so that no allocation, DVM or host file takes the job elsewhere. */
static char **trial_environment(void)
{
    static const char *const kept[] = {"PATH=", "HOME=",  "TMPDIR=",       "LD_",
                                       "PMIX_", "HWLOC_", "ASAN_OPTIONS=", "UBSAN_OPTIONS="};
    char **entries = NULL;
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < COUNT_OF(kept); i++)
            if (text_starts_with(*entry, kept[i]))
                arrput(entries, *entry);
    arrput(entries, NULL);
    return entries;
}

static pid_t start_job(const char *client, int output, struct error *error)
{
    char *program = install_helper(client), **env = trial_environment();
    char *argv[] = {(char *)install_program(), "run",      "--host=localhost:2", "-n",    "2",
                    "--bind-to=none",          "--wdir=/", "--timeout=10",       program, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, null_fd(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    pid_t pid;
    int cause = posix_spawn(&pid, argv[0], &actions, NULL, argv, env);
    if (cause)
        error_set(error, STATUS_RUNTIME, "cannot start a job: %s", strerror(cause));
    posix_spawn_file_actions_destroy(&actions);
    arrfree(env);
    free(program);
    return cause ? -1 : pid;
}

/* If the helper does not start, that is the cause, though a rank may have complained first. */
static void explain(const char *output, struct error *error)
{
    const char *message = strstr(output, "the PMIx helper");
    if (!message && (message = strstr(output, "brood: ")))
        message += strlen("brood: ");
    if (!message)
        message = "the job has failed";
    error_set(error, STATUS_RUNTIME, "%.*s", (int)strcspn(message, "\n"), message);
}

bool doctor_trial(const char *client, struct error *error)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAIL(error, STATUS_RUNTIME, "cannot make a pipe: %m");
    struct arena arena = {0};
    pid_t pid = start_job(client, ends[1], error);
    close(ends[1]);
    const char *output = pid < 0 ? NULL : fd_read_all(&arena, ends[0], client, NULL, error);
    close(ends[0]);
    if (pid > 0)
        waitpid(pid, &status, 0);
    if (output && status)
        explain(output, error);
    arena_clear(&arena);
    return status == 0;
}
