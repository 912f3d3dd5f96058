/* Finds the transports for which the user or the site has set a parameter. Any parameter counts, as
 * some make a component run without its hardware. Each result is a set of `enum transport`. */
#pragma once

/* A line of one of Open MPI's files, or a variable without its OMPI_MCA_. */
unsigned settings_in_line(const char *line);
/* `paths` has commas between them, or is NULL. */
unsigned settings_in_files(const char *paths);
unsigned settings_in_environment(void);
