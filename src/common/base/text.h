/* Small questions about strings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

bool text_equal(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
/* Whether it is neither NULL nor empty. */
bool text_given(const char *text);
/* Accepts only decimal digits, and no number above `largest`. */
bool text_to_number(const char *text, uint32_t largest, uint32_t *number);
/* The same for the digits that *text begins with. It moves *text past them. */
bool text_take_number(const char **text, uint32_t largest, uint32_t *number);

/* Of a list that ends with NULL, such as argv or environ. */
size_t text_count_words(char *const *words);
/* The copy ends with NULL. */
char **text_copy_words(struct arena *arena, char *const *words, size_t count);

/* The word as a POSIX shell would have to be given it: bare if it can be, else in single quotes. */
char *text_shell_quote(struct arena *arena, const char *word);
/* The words, each quoted as above, with a space between them. */
char *text_shell_join(struct arena *arena, char *const *words, size_t count);
/* "" for 1, else "s". */
const char *text_plural(uint64_t count);
