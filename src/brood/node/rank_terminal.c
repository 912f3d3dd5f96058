#include "node/rank_terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "node/jobs.h"
#include "node/rank_output.h"
#include "node/rank_stdin.h"

static int copy_of(int fd)
{
    return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void rank_terminal_open(struct rank *rank, struct child_plan *plan)
{
    int ends[2] = {-1, -1};
    terminal_open(rank->job->context, ends);
    int for_input = copy_of(ends[0]), for_output = copy_of(for_input);
    child_plan_give_fd(plan, ends[1], STDIN_FILENO);
    child_plan_fd(plan, for_output < 0 ? -1 : ends[1], STDOUT_FILENO);
    child_plan_fd(plan, ends[1], STDERR_FILENO);
    if (for_output < 0) {
        fd_close(&ends[0]);
        fd_close(&for_input);
        return;
    }
    struct termios modes;
    tcgetattr(ends[1], &modes);
    modes.c_iflag |= IUTF8;
    tcsetattr(ends[1], TCSANOW, &modes);
    plan->leads_session = rank->has_terminal = true;
    rank->terminal = ends[0];
    rank_output_watch(&rank->outputs[0], for_output, true);
    rank_stdin_watch(rank, for_input);
}

void rank_terminal_close(struct rank *rank)
{
    if (rank->has_terminal)
        fd_close(&rank->terminal);
}

void rank_terminal_resize(struct local_job *job, const Resize *size)
{
    const struct rank *rank = local_job_rank(job, job->launch->spec->stdin_rank);
    if (rank && rank->has_terminal && rank->terminal >= 0)
        ioctl(rank->terminal, TIOCSWINSZ,
              &(struct winsize){(unsigned short)size->rows, (unsigned short)size->columns});
}
