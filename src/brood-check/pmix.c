/* brood-check-pmix: a rank for `brood doctor`. It meets its peers as Open MPI's MPI_Init does. */
#include <pmix.h>
#include <unistd.h>

#include "base/error.h"

static void check(const char *call, pmix_status_t status)
{
    if (status != PMIX_SUCCESS)
        die("%s fails with %s", call, PMIx_Error_string(status));
}

int main(void)
{
    static const pmix_key_t key = "check";
    static pmix_value_t put = {.type = PMIX_BOOL, .data.flag = true}, *got;
    pmix_proc_t proc;
    check("PMIx_Init", PMIx_Init(&proc, NULL, 0));
    check("PMIx_Put", PMIx_Put(PMIX_GLOBAL, key, &put));
    check("PMIx_Commit", PMIx_Commit());
    check("PMIx_Fence", PMIx_Fence(NULL, 0, NULL, 0));
    proc.rank = 0;
    check("PMIx_Get", PMIx_Get(&proc, key, NULL, 0, &got));
    check("PMIx_Fence", PMIx_Fence(NULL, 0, NULL, 0));
    check("PMIx_Finalize", PMIx_Finalize(NULL, 0));
    /* Past any leak checker, as libpmix does not free all that it has. */
    _exit(0);
}
