#include "process/snapshot.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/loop.h"
#include "process/procfs.h"

enum {
    POLL_US = 500,
    STOP_TIMEOUT_MS = 1000,
    /* For one in an uninterruptible sleep, which may last for ever. */
    KERNEL_TIMEOUT_MS = 100,
    /* The kernel's own numbers, which no header of glibc 2.17 has. */
    EVENT_STOP = 128,
    RESTART_UNLESS_HANDLED = 514,
};

static const char in_kernel[] = "it waits inside the kernel, as for a file system";
static const char has_ended[] = "it has ended";

struct batch {
    struct snapshot *snapshots;
    size_t count;
};

#if defined(__x86_64__)

typedef struct user_regs_struct register_set;

static void copy_registers(struct snapshot *snapshot, const register_set *set)
{
    const uint64_t numbered[] = {set->rax, set->rdx, set->rcx, set->rbx, set->rsi, set->rdi,
                                 set->rbp, set->rsp, set->r8,  set->r9,  set->r10, set->r11,
                                 set->r12, set->r13, set->r14, set->r15, set->rip};
    memcpy(snapshot->registers, numbered, sizeof numbered);
    snapshot->register_count = COUNT_OF(numbered);
    snapshot->pc = set->rip;
    snapshot->sp = set->rsp;
}

/* After any stop, epoll_wait() and a few other calls fail with EINTR, which a program that handles
 * no signal does not expect. close() and connect() have had their effect by then. */
static void restart_system_call(pid_t pid, register_set *set)
{
    long long call = (long long)set->orig_rax;
    if (call < 0 || call == SYS_close || call == SYS_connect || (long long)set->rax != -EINTR)
        return;
    set->rax = (unsigned long long)-RESTART_UNLESS_HANDLED;
    ptrace(PTRACE_SETREGSET, pid, (long)NT_PRSTATUS, &(struct iovec){set, sizeof *set});
}

#else

/* On AArch64: x0 to x30, sp, pc and the flags. */
typedef struct {
    uint64_t words[64];
} register_set;

static void copy_registers(struct snapshot *snapshot, const register_set *set)
{
#if defined(__aarch64__)
    memcpy(snapshot->registers, set->words, sizeof snapshot->registers);
    snapshot->register_count = SNAPSHOT_REGISTERS;
    snapshot->sp = set->words[31];
    snapshot->pc = set->words[32];
#else
    snapshot->failure = "brood cannot read the stacks of this processor";
#endif
}

static void restart_system_call(pid_t pid, register_set *set)
{
}

#endif

int snapshot_open_memory(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static void seize(struct snapshot *snapshot)
{
    if (ptrace(PTRACE_SEIZE, snapshot->pid, NULL, NULL) < 0)
        snapshot->failure =
            errno == ESRCH ? has_ended : "a debugger holds it, or this host forbids ptrace";
}

/* The loop's waitpid() takes the reports of stops, so we find out by asking for the registers. */
static bool try_registers(struct snapshot *snapshot)
{
    register_set set;
    struct iovec room = {&set, sizeof set};
    siginfo_t cause = {0};
    if (ptrace(PTRACE_GETREGSET, snapshot->pid, (long)NT_PRSTATUS, &room) < 0)
        return false;
    copy_registers(snapshot, &set);
    ptrace(PTRACE_GETSIGINFO, snapshot->pid, NULL, &cause);
    if (cause.si_code == (EVENT_STOP << 8 | SIGTRAP))
        restart_system_call(snapshot->pid, &set);
    return true;
}

static const char *reason_to_give_up(pid_t pid, uint64_t waited_ms)
{
    struct process_status status;
    if (waited_ms < KERNEL_TIMEOUT_MS)
        return NULL;
    if (!procfs_status(pid, &status))
        return has_ended;
    if (status.state == 'D')
        return in_kernel;
    return waited_ms < STOP_TIMEOUT_MS ? NULL : "it has not stopped within a second";
}

static void await_stops(const struct batch *batch)
{
    struct snapshot **running = NULL;
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->snapshots[i].failure)
            arrput(running, &batch->snapshots[i]);
    for (uint64_t start = clock_ms(); arrlen(running);) {
        usleep(POLL_US);
        uint64_t waited_ms = clock_ms() - start;
        for (size_t i = arrlenu(running); i--;)
            if (try_registers(running[i]) ||
                (running[i]->failure = reason_to_give_up(running[i]->pid, waited_ms)))
                arrdelswap(running, i);
    }
    arrfree(running);
}

static void copy_stack(struct snapshot *snapshot)
{
    int memory = snapshot_open_memory(snapshot->pid);
    if (memory < 0)
        return;
    ssize_t count = pread(memory, snapshot->stack, SNAPSHOT_STACK, (off_t)snapshot->sp);
    snapshot->length = count > 0 ? (uint32_t)count : 0;
    close(memory);
}

/* It may have stopped for a signal, before our interrupt, and must still get that. */
static void release(pid_t pid)
{
    siginfo_t cause;
    if (ptrace(PTRACE_GETSIGINFO, pid, NULL, &cause) == 0)
        ptrace(PTRACE_DETACH, pid, NULL, cause.si_code >> 8 == EVENT_STOP ? 0L : cause.si_signo);
}

static void *trace(void *context)
{
    const struct batch *batch = context;
    /* Seizing waits for a process that is in exec, so none is stopped until that is over. */
    for (size_t i = 0; i < batch->count; i++)
        seize(&batch->snapshots[i]);
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->snapshots[i].failure)
            ptrace(PTRACE_INTERRUPT, batch->snapshots[i].pid, NULL, NULL);
    await_stops(batch);
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->snapshots[i].failure)
            copy_stack(&batch->snapshots[i]);
    for (size_t i = 0; i < batch->count; i++)
        release(batch->snapshots[i].pid);
    return NULL;
}

/* A process that never stops cannot be detached, except by the end of the thread that traces it. */
void snapshots_take(struct snapshot *snapshots, size_t count)
{
    static pthread_mutex_t only_tracer = PTHREAD_MUTEX_INITIALIZER;
    struct batch batch = {snapshots, count};
    pthread_t tracer;
    pthread_mutex_lock(&only_tracer);
    if (pthread_create(&tracer, NULL, trace, &batch) == 0)
        pthread_join(tracer, NULL);
    else
        for (size_t i = 0; i < count; i++)
            snapshots[i].failure = "its daemon cannot start a thread";
    pthread_mutex_unlock(&only_tracer);
}
