#include "brood-openmpi/finalize.h"

#include <stddef.h>

#include "brood-openmpi/opal.h"

static mca_close_function *original;

/* It is the last framework to close before PMIx. Earlier ones, such as btl, may need the thread. */
static int close_errmgr(void)
{
    int result = original();
    opal_stop_progress_thread();
    return result;
}

void finalize_stop_thread_first(void)
{
    /* It is found only through libmpi, so an mpirun that a rank starts keeps its thread. */
    struct mca_framework *errmgr = opal_framework("orte_errmgr_base_framework");
    if (opal_version().major != 4 || !errmgr || original)
        return;
    original = errmgr->close;
    errmgr->close = close_errmgr;
}
