/* `multi-prog`: replaces this process with its rank's program or, given -n, prints the commands. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/text.h"
#include "client/commands.h"
#include "formats/multi_prog.h"

static bool parse_ranks(struct arena *arena, const char *text, struct idset *ranks,
                        struct error *error)
{
    if (idset_parse(arena, text, ranks, error)) {
        idset_sort(ranks);
        if (ranks->count && idset_size(ranks) <= MAX_RANKS)
            return true;
        error_set(error, STATUS_USAGE, "expected from 1 to %d ranks", MAX_RANKS);
    }
    return FAIL_IN(error, "-n");
}

static void print_command(const struct multi_prog *config, uint32_t rank)
{
    struct arena scratch = {0};
    struct words command = multi_prog_command(&scratch, config, rank);
    printf("%u: %s\n", rank, text_shell_join(&scratch, command.items, command.count));
    arena_clear(&scratch);
}

/* Everywhere else, -n takes a count. This is for the end of a message, and "" if -n cannot have
 * been meant as one. */
static const char *advice_on_count(struct arena *arena, const char *text)
{
    uint32_t count;
    if (!text_to_number(text, MAX_RANKS, &count) || !count)
        return "";
    return arena_printf(arena, "; here -n names ranks, and a job of %u has -n %s%u", count,
                        count > 1 ? "0-" : "", count - 1);
}

static bool print_commands(struct arena *arena, const struct multi_prog *config, const char *text,
                           struct error *error)
{
    struct idset ranks;
    if (!parse_ranks(arena, text, &ranks, error))
        return false;
    const char *advice = advice_on_count(arena, text);
    for (size_t i = 0; i < ranks.count; i++) {
        struct error gap;
        if (!multi_prog_covers(config, ranks.ranges[i].first, ranks.ranges[i].count, &gap))
            return FAIL(error, gap.status, "%s%s", gap.text, advice);
    }
    for (size_t i = 0; i < ranks.count; i++) {
        for (uint32_t offset = 0; offset < ranks.ranges[i].count; offset++)
            print_command(config, ranks.ranges[i].first + offset);
    }
    /* A script that asks for one rank means it. */
    if (*advice && isatty(STDOUT_FILENO))
        say("that is rank %s alone, and nothing was run%s", text, advice);
    return true;
}

static bool find_own_rank(uint32_t *rank, struct error *error)
{
    /* Slurm's comes last, since another launcher's ranks inherit it inside an allocation. */
    static const char *const names[] = {"PMIX_RANK", "PMI_RANK", "PMI_ID", "FLUX_TASK_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (text_given(value))
            return text_to_number(value, LARGEST_ID, rank) ||
                   FAIL(error, STATUS_USAGE, "$%s is not a rank: '%s'", names[i], value);
    }
    return FAIL(error, STATUS_USAGE,
                "no launcher has set PMIX_RANK, PMI_RANK, FLUX_TASK_RANK or SLURM_PROCID; "
                "start the job with brood run --multi-prog, or see its commands with -n RANKS, "
                "such as -n 0-3");
}

/* Returns only with an error. */
static bool become_program(struct arena *arena, const struct multi_prog *config,
                           struct error *error)
{
    uint32_t rank;
    if (!find_own_rank(&rank, error) || !multi_prog_covers(config, rank, 1, error))
        return false;
    char **argv = multi_prog_command(arena, config, rank).items;
    execvp(argv[0], argv);
    return FAIL(error, errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE,
                "%s: rank %u cannot run %s: %m", config->file, rank, argv[0]);
}

int command_multi_prog(struct invocation *invocation)
{
    struct arena *arena = &invocation->arena;
    const char *ranks = invocation->flags.ranks;
    struct error error;
    struct lines lines;
    struct multi_prog config;
    bool good = lines_read(arena, &lines, invocation->operands[0], &error) &&
                multi_prog_parse(arena, &lines, &config, &error) &&
                (ranks ? print_commands(arena, &config, ranks, &error)
                       : become_program(arena, &config, &error));
    return good ? 0 : error_report(&error);
}
