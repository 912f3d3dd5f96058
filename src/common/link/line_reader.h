/* Lines of text from a descriptor, as they arrive. */
#pragma once

#include <stdbool.h>

struct line_reader;

/* `on_line` gets each line, and NULL once at the end. It must not destroy the reader. */
struct line_reader *line_reader_create(int fd, void (*on_line)(void *context, char *line),
                                       void *context);
/* Hands on what can be read now, and closes the descriptor. */
void line_reader_destroy(struct line_reader *reader);
