/* Parses command lines that are written as text, in an environment of the test's own. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/parse.h"
#include "unit.h"

static struct invocation invocation;
static struct settings settings;
static struct error error;
static struct arena *const arena = &invocation.arena;

#define TEXT(...) arena_printf(arena, __VA_ARGS__)

/* `line` is as in a shell: [NAME=VALUE...] COMMAND WORD... */
static inline bool try_parse(const char *line)
{
    struct words words;
    invocation = (struct invocation){.arena = invocation.arena};
    assert_true(words_split(arena, line, DIALECT_SHELL, &words, &error));
    clearenv();
    setenv("PATH", "/bin", true);
    char **word = words.items;
    for (; strchr(*word, '='); word++)
        putenv(*word);
    const struct command *command =
        text_equal(*word, "mpirun") ? &mpiexec_command : command_find(*word);
    return parse_command(command, word + 1, &settings, &invocation, &error);
}

static inline const JobSpec *parse(const char *line)
{
    if (!try_parse(line))
        fail_msg("%s: %s", line, error.text);
    return invocation.job;
}

static inline void assert_error(const char *part)
{
    assert_int_equal(error.status, STATUS_USAGE);
    if (!strstr(error.text, part))
        fail_msg("no \"%s\" in: %s", part, error.text);
}

static inline void assert_refused(const char *line, const char *part)
{
    if (try_parse(line))
        fail_msg("accepted: %s", line);
    assert_error(part);
}

/* The path of a file with this text. */
static inline const char *file_with(const char *text)
{
    int fd = memfd_create("file", 0);
    assert_true(fd_write_all(fd, text, strlen(text)));
    return TEXT("/proc/self/fd/%d", fd);
}

#define JOINED(message, field) text_shell_join(arena, (message)->field, (message)->n_##field)

static inline const char *show_hosts(HostSlots *const *hosts, size_t count)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++)
        text = TEXT("%s%s%s:%u", text, i ? "," : "", hosts[i]->name, hosts[i]->slots);
    return text;
}

/* Each app as (COUNT[@HOSTS] [ENV...] ARGV...). */
static inline const char *show_apps(const JobSpec *job)
{
    const char *text = "";
    for (size_t i = 0; i < job->n_apps; i++) {
        const App *app = job->apps[i];
        text = TEXT("%s(%u%s%s %s%s%s)", text, app->count, app->n_hosts ? "@" : "",
                    show_hosts(app->hosts, app->n_hosts), JOINED(app, env), app->n_env ? " " : "",
                    JOINED(app, argv));
    }
    return text;
}
