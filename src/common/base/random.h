/* Names and keys that nobody can guess. */
#pragma once

#include <stddef.h>

/* Fills `text` with size - 1 random hexadecimal digits and a NUL. At most 256. */
void random_hex(char *text, size_t size);
