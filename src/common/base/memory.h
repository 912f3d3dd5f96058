/* Allocation. Running out of memory ends the process, so no caller checks. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xprintf(const char *format, ...) PRINTF(1, 2);
__attribute__((returns_nonnull)) char *xvprintf(const char *format, va_list args) PRINTF(1, 0);

/* In a function whose parameters end in `format, ...`: what xprintf() makes of them. */
#define XPRINTF_REST(format)                                                                       \
    __extension__({                                                                                \
        va_list rest_;                                                                             \
        va_start(rest_, format);                                                                   \
        char *text_ = xvprintf(format, rest_);                                                     \
        va_end(rest_);                                                                             \
        text_;                                                                                     \
    })

/* For a process that passes much output on. By default each large block would go back to the kernel
 * when it is freed, and be faulted in again for the next. */
void memory_keep_large_blocks(void);

/* Many allocations that end together. A zeroed struct is an empty arena. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
};

#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* The memory is zeroed. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3);
/* Frees all that was allocated; the arena can be used again. */
void arena_clear(struct arena *arena);
