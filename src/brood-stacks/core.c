#include "brood-stacks/core.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "brood-stacks/kernel_text.h"
#include "brood-stacks/symbols.h"

enum {
    /* An older file is of another process with the same id. A file server's clock may differ. */
    OLDEST_S = 600,
};

static char *core_pattern(pid_t pid)
{
    struct arena arena = {0};
    const char *setting =
        file_read(&arena, "/proc/sys/kernel/core_pattern", NULL, &(struct error){0});
    char *pattern = setting ? core_pattern_to_glob(setting, pid) : NULL;
    arena_clear(&arena);
    return pattern;
}

static int add_frame(Dwfl_Frame *frame, void *frames)
{
    Dwarf_Addr address;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &address, &was_interrupted))
        return DWARF_CB_ABORT;
    Dwfl *dwfl = dwfl_thread_dwfl(dwfl_frame_thread(frame));
    return symbols_add(frames, symbols_at(dwfl, address - !was_interrupted));
}

/* The first thread of a core is the one that got the signal. */
static int unwind_thread(Dwfl_Thread *thread, void *frames)
{
    dwfl_thread_getframes(thread, add_frame, frames);
    return DWARF_CB_ABORT;
}

/* The frames point into libdwfl's tables, which are kept until the program ends. */
static struct stack_frame *unwind_file(int fd, pid_t pid)
{
    static const Dwfl_Callbacks callbacks = {dwfl_build_id_find_elf, dwfl_standard_find_debuginfo};
    static Dwfl *dwfl;
    static Elf *core;
    struct stack_frame *frames = NULL;
    dwfl_end(dwfl);
    elf_end(core);
    dwfl = dwfl_begin(&callbacks);
    core = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (core && dwfl_core_file_attach(dwfl, core) == pid &&
        dwfl_core_file_report(dwfl, core, NULL) > 0 && dwfl_report_end(dwfl, NULL, NULL) == 0)
        dwfl_getthreads(dwfl, unwind_thread, &frames);
    return frames;
}

struct stack_frame *core_unwind(pid_t pid)
{
    char *pattern = core_pattern(pid);
    if (!pattern)
        return NULL;
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    text_append(&pattern, ".%d", pid); /* for kernel.core_uses_pid */
    glob(pattern, found.gl_pathc ? GLOB_APPEND : 0, NULL, &found);
    arrfree(pattern);
    struct stack_frame *frames = NULL;
    for (size_t i = 0; !frames && i < found.gl_pathc; i++) {
        int fd = open(found.gl_pathv[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        struct stat file;
        if (fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == geteuid() &&
            file.st_mtime > time(NULL) - OLDEST_S)
            frames = unwind_file(fd, pid);
        if (!frames)
            fd_close(&fd);
    }
    globfree(&found);
    return frames;
}
