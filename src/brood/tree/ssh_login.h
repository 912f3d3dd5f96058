/* OpenSSH leaves Nagle's algorithm on until a session starts. So twice in a login, one side holds a
 * packet back while the other delays its ACK for 40 ms, and ssh has no option against that. While
 * our own ssh logs in, we set TCP_NODELAY and TCP_QUICKACK on its socket. Where the kernel does
 * not let us, the login only takes its usual time. */
#pragma once

#include <sys/types.h>

struct ssh_login;

/* `pid` is a child that has not been reaped. */
struct ssh_login *ssh_login_watch(pid_t pid);
/* Accepts NULL. */
void ssh_login_destroy(struct ssh_login *login);
