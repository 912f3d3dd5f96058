/* What the stand-ins for programs that were started without a launcher share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* To that port of 127.0.0.1. */
bool singleton_connect(int fd, uint16_t port);
