#include "brood-openmpi/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "brood-openmpi/exclusions.h"

static const struct {
    const char *word;
    enum transport transport;
} WORDS[] = {
    {"_ofi", TRANSPORT_OFI}, {"_openib", TRANSPORT_OPENIB}, {"_psm", TRANSPORT_PSM},
    {"_ucx", TRANSPORT_UCX}, {"_uct", TRANSPORT_UCX},       {"_usnic", TRANSPORT_USNIC},
};

unsigned settings_in_line(const char *line)
{
    line += strspn(line, " \t\f\v");
    if (*line == '#')
        return 0;
    /* A line of options can hold several names. */
    size_t length = *line == '-' ? strlen(line) : strcspn(line, "=");
    unsigned found = 0;
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (memmem(line, length, WORDS[i].word, strlen(WORDS[i].word)))
            found |= WORDS[i].transport;
    return found;
}

static unsigned settings_in_file(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    unsigned found = 0;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) >= 0;)
        found |= settings_in_line(line);
    free(line);
    fclose(file);
    return found;
}

unsigned settings_in_files(const char *paths)
{
    char *copy = strdup(paths ? paths : ""), *rest = copy;
    if (!copy)
        return ~0U;
    unsigned found = 0;
    for (const char *path; (path = strsep(&rest, ","));)
        found |= settings_in_file(path);
    free(copy);
    return found;
}

unsigned settings_in_environment(void)
{
    unsigned found = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, "OMPI_MCA_", strlen("OMPI_MCA_")) == 0)
            found |= settings_in_line(*entry + strlen("OMPI_MCA_"));
        else if (strncmp(*entry, "FI_", strlen("FI_")) == 0)
            found |= TRANSPORT_OFI;
    }
    return found;
}
