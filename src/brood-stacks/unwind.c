#include "brood-stacks/unwind.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/error.h"
#include "brood-stacks/callee.h"
#include "brood-stacks/objects.h"
#include "brood-stacks/symbols.h"

static struct {
    const struct snapshot *snapshot;
    int memory;
    struct stack_frame *frames;
} current;

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
    return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t thread, void *context, void **thread_context)
{
    return true;
}

/* Beyond the copy are the outer frames, which seldom change while the process runs on. */
static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
    const struct snapshot *snapshot = current.snapshot;
    uint64_t offset = address - snapshot->sp;
    if (offset < snapshot->length && snapshot->length - offset >= sizeof *word)
        memcpy(word, snapshot->stack + offset, sizeof *word);
    else if (pread(current.memory, word, sizeof *word, (off_t)address) != sizeof *word)
        return false;
    *word = objects_translate(*word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *thread_context)
{
    const struct snapshot *snapshot = current.snapshot;
    Dwarf_Word registers[SNAPSHOT_REGISTERS];
    for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
        registers[i] = objects_translate(snapshot->registers[i]);
    dwfl_thread_state_register_pc(thread, objects_translate(snapshot->pc));
    return dwfl_thread_state_registers(thread, 0, snapshot->register_count, registers);
}

/* Gives the last frame, where a folded library was entered, the name that the caller has used. */
static void name_entry(const struct stack_frame *caller, uint64_t return_address)
{
    struct stack_frame *entry = &arrlast(current.frames);
    if (!object_is_folded(entry->object) || object_is_folded(caller->object))
        return;
    uint64_t address = callee_of(current.memory, objects_own_address(return_address));
    const struct stack_frame *callee =
        address ? symbols_at(objects_dwfl(), objects_translate(address)) : NULL;
    if (callee && callee->function && object_is_folded(callee->object))
        *entry = *callee;
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    Dwarf_Addr address;
    bool was_interrupted;
    if (!dwfl_frame_pc(frame, &address, &was_interrupted))
        return DWARF_CB_ABORT;
    /* A return address may belong to the next line, or the next function. */
    const struct stack_frame *found = symbols_at(objects_dwfl(), address - !was_interrupted);
    if (current.frames && !was_interrupted)
        name_entry(found, address);
    return symbols_add(&current.frames, found);
}

/* Our own program tells libdwfl the architecture. */
static void attach_once(void)
{
    static const Dwfl_Thread_Callbacks callbacks = {next_thread, get_thread, read_word,
                                                    set_registers};
    static Elf *own;
    if (own)
        return;
    Dwfl *dwfl = objects_dwfl();
    own = elf_begin(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), ELF_C_READ_MMAP, NULL);
    if (!own || !dwfl_attach_state(dwfl, own, getpid(), &callbacks, NULL))
        die("cannot unwind stacks: %s", dwfl_errmsg(-1));
}

struct stack_frame *unwind(const struct snapshot *snapshot, int memory)
{
    attach_once();
    objects_choose_process(snapshot->pid);
    current.snapshot = snapshot;
    current.memory = memory;
    current.frames = NULL;
    dwfl_getthread_frames(objects_dwfl(), snapshot->pid, add_frame, NULL);
    return current.frames;
}
