#include "brood-openmpi/exclusions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct rule {
    const char *framework, *component;
    enum transport transport;
    int first_major_version;
} RULES[] = {
    /* It sleeps for a second when it is closed. */
    {"btl", "ofi", TRANSPORT_OFI},
    {"btl", "openib", TRANSPORT_OPENIB},
    {"btl", "uct", TRANSPORT_UCX},
    {"btl", "usnic", TRANSPORT_USNIC},
    {"mtl", "ofi", TRANSPORT_OFI},
    /* The libraries of these two time the processor's clock for 100 ms as they are loaded. */
    {"mtl", "psm", TRANSPORT_PSM},
    {"mtl", "psm2", TRANSPORT_PSM},
    /* In some releases of version 4 it offers itself over TCP. */
    {"osc", "ucx", TRANSPORT_UCX, 5},
    {"pml", "ucx", TRANSPORT_UCX},
};

/* Before 4.1.1, pml/ucx is selected without any device. */
bool exclusions_know(struct mca_version version)
{
    return (version.major == 4 && version.minor == 1 && version.release >= 1) ||
           (version.major == 5 && version.minor == 0);
}

static bool is_listed(const char *list, const char *name)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static bool applies(const struct rule *rule, const struct facts *facts, const char *excluded)
{
    return !(facts->wanted & rule->transport) &&
           facts->version.major >= rule->first_major_version &&
           !is_listed(excluded, rule->component) &&
           (rule->transport != TRANSPORT_OFI || facts->libfabric_is_of_no_use(rule->framework));
}

char *exclusions_add(const struct facts *facts, const char *framework, const char *selection)
{
    /* A list without ^ names the components to use. */
    if (selection && *selection && *selection != '^')
        return NULL;
    const char *excluded = selection ? selection + strspn(selection, "^") : "";
    char *result = NULL;
    for (const struct rule *rule = RULES; rule < RULES + sizeof RULES / sizeof *RULES; rule++) {
        char *longer;
        if (strcmp(rule->framework, framework) != 0 || !applies(rule, facts, excluded) ||
            asprintf(&longer, "^%s%s%s", excluded, *excluded ? "," : "", rule->component) < 0)
            continue;
        free(result);
        result = longer;
        excluded = result + 1;
    }
    return result;
}
