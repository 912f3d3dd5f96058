#define STB_DS_IMPLEMENTATION
#include "base/containers.h"

#include <stdio.h>

void bytes_append(char **array, const void *data, size_t length)
{
    if (length)
        memcpy(arraddnptr(*array, length), data, length);
}

void text_append(char **array, const char *format, ...)
{
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    vsnprintf(arraddnptr(*array, size), size, format, again);
    (void)arrpop(*array);
    va_end(again);
    va_end(args);
}
