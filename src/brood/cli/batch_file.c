#include "cli/batch_file.h"

#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/job.h"
#include "cli/scan.h"

static JobSpec *job_of(const struct batch *batch, size_t index, struct arena *arena)
{
    const struct batch_entry *entry = &batch->entries[index];
    JobSpec *job = pb_unpack(arena, &job_spec__descriptor, entry->packed, entry->length);
    job->cwd = batch->common->cwd;
    job->context->env = batch->common->context->env;
    job->context->n_env = batch->common->context->n_env;
    return job;
}

static bool add_line(struct batch *batch, const struct settings *defaults,
                     const struct command_line *line, struct arena *scratch, struct error *error)
{
    struct settings settings;
    settings_derive(&settings, scratch, defaults);
    const JobSpec *job =
        scan_programs(&settings, line->words.items, error) ? job_build(&settings, error) : NULL;
    if (!job)
        return lines_blame(batch->file, line->number, error);
    settings_print_notes(&settings);
    struct arena *arena = defaults->arena;
    struct batch_entry entry = {
        .line = line->number,
        .text = text_shell_join(arena, line->words.items, line->words.count),
        .packed = arena_alloc(arena, job_spec__get_packed_size(job)),
    };
    entry.length = job_spec__pack(job, entry.packed);
    PB_APPEND(arena, batch, entries, entry);
    return true;
}

static bool open_lines(struct arena *arena, const char *path, struct lines *lines,
                       struct error *error)
{
    if (!text_equal(path, "-"))
        return lines_read(arena, lines, path, error);
    static const char name[] = "standard input";
    size_t length;
    const char *bytes = fd_read_all(arena, STDIN_FILENO, name, &length, error);
    return bytes && lines_open(arena, lines, name, bytes, length, error);
}

static bool add_lines(struct batch *batch, const struct settings *defaults, struct lines *lines,
                      struct error *error)
{
    bool good = true;
    for (bool more = true; good && more;) {
        struct arena scratch = {0};
        struct command_line line;
        good = command_line_read(&scratch, lines, &line, error);
        more = line.words.count > 0;
        if (good && more)
            good = add_line(batch, defaults, &line, &scratch, error);
        arena_clear(&scratch);
    }
    return good;
}

struct batch *batch_file_read(const struct settings *defaults, struct invocation *invocation,
                              struct error *error)
{
    struct arena text = {0};
    struct lines lines = {0};
    struct batch *batch = ARENA_ARRAY(&invocation->arena, struct batch, 1);
    bool good = open_lines(&text, invocation->operands[0], &lines, error);
    *batch = (struct batch){.file = lines.file, .common = invocation->job, .job = job_of};
    good = good && add_lines(batch, defaults, &lines, error);
    if (good && !batch->n_entries)
        say("%s: names no job", lines.file);
    arena_clear(&text);
    return good ? batch : NULL;
}
