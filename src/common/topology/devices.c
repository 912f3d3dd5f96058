#include "topology/devices.h"

#include <glob.h>
#include <stddef.h>

static bool any_exists(const char *pattern)
{
    glob_t found;
    bool exists = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

bool devices_include_fabric(void)
{
    return any_exists("/sys/class/{infiniband,cxi}/*");
}

bool devices_include_gpu(void)
{
    return any_exists("/dev/{nvidiactl,kfd}");
}
