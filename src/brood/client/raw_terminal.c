#include "client/raw_terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "client/session.h"

enum {
    USUAL_ROWS = 24,
    USUAL_COLUMNS = 80,
};

static struct {
    uint32_t job; /* 0 before the beginning and after the end */
    bool is_raw;
    struct termios saved;
} terminal;

static struct winsize own_size(void)
{
    struct winsize size;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (ioctl(fd, TIOCGWINSZ, &size) == 0)
            return size;
    return (struct winsize){USUAL_ROWS, USUAL_COLUMNS};
}

void raw_terminal_describe(Context *context)
{
    struct winsize size = own_size();
    context->rows = size.ws_row;
    context->columns = size.ws_col;
}

static void send_size(void)
{
    struct winsize size = own_size();
    session_send(PB(resize, .job = terminal.job, .rows = size.ws_row, .columns = size.ws_col));
}

/* In the background, the terminal and its modes are the shell's. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void make_raw(void)
{
    if (is_in_background() || (!terminal.is_raw && tcgetattr(STDIN_FILENO, &terminal.saved) < 0))
        return;
    struct termios modes = terminal.saved;
    cfmakeraw(&modes);
    /* Then what reaches the screen is written by another command of the pipeline. */
    if (!isatty(STDOUT_FILENO))
        modes.c_oflag = terminal.saved.c_oflag;
    terminal.is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0;
    send_size();
}

static void restore(void)
{
    if (terminal.is_raw && !is_in_background())
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.saved);
    terminal.is_raw = false;
}

void raw_terminal_begin(uint32_t job)
{
    terminal.job = job;
    atexit(restore);
    make_raw();
}

void raw_terminal_end(void)
{
    terminal.job = 0;
    restore();
}

void raw_terminal_claim(void)
{
    if (terminal.job && !terminal.is_raw)
        make_raw();
}

void raw_terminal_take_signal(int signal)
{
    if (!terminal.job)
        return;
    if (signal == SIGTSTP)
        restore();
    else if (signal == SIGCONT)
        make_raw();
    else if (signal == SIGWINCH)
        send_size();
}
