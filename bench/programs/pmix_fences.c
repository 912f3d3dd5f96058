/* pmix_fences COUNT: as pmi_fences, through PMIx. */
#include <pmix.h>
#include <stdio.h>

#include "stopwatch.h"

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    pmix_proc_t me;
    if (count < 2 || PMIx_Init(&me, NULL, 0) != PMIX_SUCCESS)
        return 2;
    char text[65];
    pmix_info_t collect;
    PMIx_Info_load(&collect, PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL);
    double start = 0;
    for (long i = 0; i < count; i++) {
        snprintf(text, sizeof text, "%064ld", i);
        PMIx_Put(PMIX_GLOBAL, "address", &(pmix_value_t){PMIX_STRING, .data.string = text});
        if (PMIx_Commit() != PMIX_SUCCESS || PMIx_Fence(NULL, 0, &collect, 1) != PMIX_SUCCESS)
            return 1;
        start = i ? start : now_ms();
    }
    if (me.rank == 0)
        printf("%.2f\n", (now_ms() - start) / (double)(count - 1));
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
