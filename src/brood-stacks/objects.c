#include "brood-stacks/objects.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-stacks/kernel_text.h"

/* Above every address that a process has. */
static const uint64_t first_address = 1ULL << 60, room_for_each = 1ULL << 40;
static const char vdso[] = "[vdso]", deleted[] = " (deleted)";

struct code {
    uint64_t start, end;
    uint64_t shift; /* to the shared address */
};

static struct {
    Dwfl *dwfl;
    struct {
        char *key; /* the inode and path */
        uint64_t value;
    } * addresses;
    size_t vdso_size;
    pid_t pid;
    struct code *code;
} objects;

/* One kernel gives all processes the same, and Yama would keep us from reading theirs. */
static Elf *own_vdso(void)
{
    void *image = (void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    return image ? elf_memory(memcpy(xcalloc(1, objects.vdso_size), image, objects.vdso_size),
                              objects.vdso_size)
                 : NULL;
}

/* By way of the process, which may be in a container. Its program may have been built anew. */
static int open_object(const char *name)
{
    char path[PATH_MAX + 32], program[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%d/exe", objects.pid);
    if (readlink(path, program, sizeof program - 1) < 0 || !text_equal(program, name))
        snprintf(path, sizeof path, "/proc/%d/root%s", objects.pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 && !strstr(name, deleted) ? open(name, O_RDONLY | O_CLOEXEC) : fd;
}

static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    int fd = -1;
    if (text_equal(name, vdso))
        *elf = own_vdso();
    else if ((fd = open_object(name)) >= 0)
        *file_name = xstrdup(name);
    return fd;
}

Dwfl *objects_dwfl(void)
{
    static const Dwfl_Callbacks callbacks = {find_elf, dwfl_standard_find_debuginfo};
    if (!objects.dwfl) {
        objects.dwfl = dwfl_begin(&callbacks);
        sh_new_arena(objects.addresses);
    }
    return objects.dwfl;
}

static uint64_t shared_address_of(const char *file, const char *path)
{
    Dwfl *dwfl = objects_dwfl();
    uint64_t address = shget(objects.addresses, file);
    if (address)
        return address;
    address = first_address + shlenu(objects.addresses) * room_for_each;
    shput(objects.addresses, file, address);
    dwfl_report_begin_add(dwfl);
    dwfl_report_module(dwfl, path, address, address + room_for_each);
    dwfl_report_end(dwfl, NULL, NULL);
    return address;
}

/* A file is loaded where the first of its lines starts. */
static void read_maps(FILE *maps)
{
    char line[PATH_MAX + 128], previous[sizeof line] = "";
    for (uint64_t loaded_at = 0; fgets(line, sizeof line, maps);) {
        line[strcspn(line, "\n")] = '\0';
        struct mapping found;
        if (!mapping_parse(line, &found) || (*found.path != '/' && !text_equal(found.path, vdso)))
            continue;
        if (!text_equal(found.file, previous))
            loaded_at = found.start;
        stpcpy(previous, found.file);
        if (*found.path != '/')
            objects.vdso_size = found.end - found.start;
        if (found.is_code)
            arrput(objects.code,
                   ((struct code){found.start, found.end,
                                  shared_address_of(found.file, found.path) - loaded_at}));
    }
}

void objects_choose_process(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    objects.pid = pid;
    arrfree(objects.code);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return;
    read_maps(maps);
    fclose(maps);
}

uint64_t objects_translate(uint64_t address)
{
    FOR_EACH (code, objects.code)
        if (address >= code->start && address < code->end)
            return address + code->shift;
    return address;
}

uint64_t objects_own_address(uint64_t shared)
{
    FOR_EACH (code, objects.code)
        if (shared - code->shift >= code->start && shared - code->shift < code->end)
            return shared - code->shift;
    return shared;
}
