#include "base/random.h"

#include <unistd.h>

#include "base/error.h"

void random_hex(char *text, size_t size)
{
    if (getentropy(text, size) < 0)
        die("cannot get random bytes: %m");
    for (size_t i = 0; i < size; i++)
        text[i] = "0123456789abcdef"[text[i] & 0xf];
    text[size - 1] = '\0';
}
