#include "cli/launcher_options.h"

#include <string.h>

#include "base/text.h"

/* Slurm puts --external-launcher into these variables itself, for every launcher that may use srun.
 * It means nothing to a remote shell, and brood knows when srun needs it. */
static bool read_options(const struct use *use, const char **kept_words)
{
    struct words words;
    if (!words_split(use->settings->arena, use->value, DIALECT_SHELL, &words, use->error))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < words.count; i++)
        if (!text_equal(words.items[i], "--external-launcher"))
            words.items[kept++] = words.items[i];
    if (kept)
        *kept_words = text_shell_join(use->settings->arena, words.items, kept);
    return true;
}

bool set_launcher_options(const struct use *use)
{
    return read_options(use, &use->settings->launcher_options);
}

bool set_srun_options(const struct use *use)
{
    return read_options(use, (const char **)&use->settings->dvm.srun_options);
}

bool set_launcher_program(const struct use *use)
{
    bool is_srun = text_equal(basename(use->value), "srun");
    return option_apply_named(is_srun ? "launcher" : "rsh", use->settings,
                              is_srun ? "slurm" : use->value, use->error);
}
