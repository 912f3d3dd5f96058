#include "brood-stacks/fold.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

enum {
    /* Of a longer stack, this many lines of each end are shown. */
    INNER_LINES = 16,
    OUTER_LINES = 6,
};

struct line {
    struct stack_frame frame;
    unsigned repeats;
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_mpi_library(const char *object)
{
    static const char *const names[] = {"libmpi.",      "libmpi_",    "libmpich",
                                        "libmpifort",   "libmpicxx",  "libopen-pal.",
                                        "libopen-rte.", "liboshmem.", NULL};
    return starts_with_any(object, names);
}

static bool is_system_library(const char *object)
{
    static const char *const names[] = {"libc.so",  "libc-2.", "libpthread",   "libm.so", "libm-2.",
                                        "ld-linux", "ld-2.",   "libgfortran.", "[vdso]",  NULL};
    return starts_with_any(object, names);
}

bool object_is_folded(const char *object)
{
    return is_mpi_library(object) || is_system_library(object);
}

/* "MPI_Recv" for that and for PMPI_Recv; NULL for what is no function of MPI's C interface, such as
 * Fortran's PMPI_RECV. */
static const char *mpi_name(const char *function)
{
    const char *name = function ? function + (*function == 'P') : "";
    return text_starts_with(name, "MPI_") && name[4] && islower((unsigned char)name[5]) ? name
                                                                                        : NULL;
}

/* The name finds a library that is linked statically. */
static bool enters_mpi(const struct stack_frame *frame)
{
    return is_mpi_library(frame->object) || mpi_name(frame->function);
}

/* All that MPI calls is folded into frames[entry], unless it calls the program back. Returns the
 * index of the innermost frame that is folded. */
static size_t fold_mpi(const struct stack_frame *frames, size_t entry, const char *caller,
                       struct stack_frame *shown)
{
    const char *name = mpi_name(frames[entry].function);
    bool is_apart = !text_equal(frames[entry].object, caller);
    size_t last = entry;
    while (last && !(is_apart && text_equal(frames[last - 1].object, caller))) {
        last--;
        /* The bindings of other languages call the C function. */
        if (!name && entry - last <= 2)
            name = mpi_name(frames[last].function);
    }
    *shown = (struct stack_frame){name ? name : frames[entry].function, frames[entry].object};
    return last;
}

/* The same for the system's libraries, whose symbols have aliases with underscores. */
static size_t fold_system(const struct stack_frame *frames, size_t entry, struct stack_frame *shown)
{
    if (shown->function && text_starts_with(shown->function, "__"))
        shown->function += strspn(shown->function, "_");
    while (entry && is_system_library(frames[entry - 1].object))
        entry--;
    return entry;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? text_equal(a, b) : a == b;
}

static void add_line(struct line **lines, struct stack_frame frame)
{
    struct line *last = arrlen(*lines) ? &arrlast(*lines) : NULL;
    if (last && same_text(last->frame.function, frame.function) &&
        same_text(last->frame.object, frame.object) && same_text(last->frame.source, frame.source))
        last->repeats += frame.function != NULL;
    else
        arrput(*lines, (struct line){frame});
}

/* How many frames are left without those that start every program. */
static size_t without_start_up(const struct stack_frame *frames, size_t count)
{
    for (size_t i = count; i--;)
        if (same_text(frames[i].function, "main"))
            return i + 1;
    size_t left = count;
    if (left > 2 && is_system_library(frames[left - 2].object))
        left--; /* _start */
    while (left && is_system_library(frames[left - 1].object))
        left--;
    return left ? left : count;
}

/* A growing array, outermost first. */
static struct line *choose_lines(const struct stack_frame *frames, size_t count)
{
    struct line *lines = NULL;
    for (size_t i = without_start_up(frames, count); i--;) {
        struct stack_frame shown = frames[i];
        if (enters_mpi(&shown))
            i = fold_mpi(frames, i, i + 1 < count ? frames[i + 1].object : "", &shown);
        else if (is_system_library(shown.object))
            i = fold_system(frames, i, &shown);
        add_line(&lines, shown);
    }
    return lines;
}

static void append_line(char **text, const struct line *line)
{
    const struct stack_frame *frame = &line->frame;
    text_append(text, "%s %s %s", frame->function ? frame->function : "??",
                frame->source ? "at" : "in", frame->source ? frame->source : frame->object);
    if (line->repeats)
        text_append(text, " (%u times)", line->repeats + 1);
    text_append(text, "\n");
}

char *fold_stack(const struct stack_frame *frames, size_t count)
{
    struct line *lines = choose_lines(frames, count);
    size_t total = arrlenu(lines);
    char *text = NULL;
    for (size_t i = total; i--;) {
        if (total - i > INNER_LINES && i > OUTER_LINES) {
            text_append(&text, "(%zu more frames)\n", i + 1 - OUTER_LINES);
            i = OUTER_LINES;
        } else {
            append_line(&text, &lines[i]);
        }
    }
    if (!total)
        text_append(&text, "(no stack: it cannot be unwound)\n");
    arrfree(lines);
    return text;
}
