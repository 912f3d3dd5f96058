/* Turns an Output into the bytes of a format. Pure. */
#pragma once

#include "link/frame.h"

/* Whether the format leaves the bytes of this Output as they are. */
bool render_is_verbatim(const Format *format, const Output *output);

/* Adds to the growing array *out. `root` is the job whose labels have no job number. */
void render_output(char **out, const Format *format, uint32_t root, const Output *output,
                   const struct blob *bytes, bool at_line_start);

/* The path that a template gives for this Output; the caller frees it. */
char *render_path(const char *template, const Output *output);
