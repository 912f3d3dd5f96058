/* What the failure of a rank means. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/failure.h"
#include "unit.h"

static void each_cause_has_its_status_and_words(void **state)
{
    static const struct {
        Cause cause;
        int code;
        Stage stage;
        uint32_t status;
        bool inside_mpi;
        const char *words;
    } cases[] = {
        {CAUSE__EXITED, 3, STAGE__BEFORE_INIT, 3, false, "exited with status 3"},
        {CAUSE__EXITED, 3, STAGE__IN_PMI, 3, true, "exited with status 3"},
        {CAUSE__EXITED, 0, STAGE__BEFORE_INIT, 1, false, "without calling MPI_Init"},
        {CAUSE__EXITED, 0, STAGE__IN_PMIX, 1, true, "without calling MPI_Finalize"},
        {CAUSE__SIGNALLED, SIGSEGV, STAGE__FINALIZED, 139, false, "killed by SIGSEGV"},
        {CAUSE__ABORTED, 42, STAGE__FINALIZED, 42, true, "MPI_Abort with code 42"},
        {CAUSE__ABORTED, 256, STAGE__IN_PMIX, 1, true, "MPI_Abort with code 256"},
        {CAUSE__ABORTED, -1, STAGE__IN_PMIX, 255, true, "MPI_Abort with code -1"},
        {CAUSE__NOT_STARTED, 127, STAGE__BEFORE_INIT, 127, false, "could not start: why"},
        {CAUSE__RUNTIME, 125, STAGE__IN_PMIX, 125, true, "cannot go on: why"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const RankFailed *failure = PB(rank_failed, .cause = cases[i].cause, .code = cases[i].code,
                                       .stage = cases[i].stage, .text = "why");
        assert_int_equal(failure_status(failure), cases[i].status);
        assert_int_equal(failure_is_inside_mpi(failure), cases[i].inside_mpi);
        char *text = failure_describe(failure);
        assert_non_null(strstr(text, cases[i].words));
        free(text);
    }
}

static void no_abort_looks_like_success(void **state)
{
    for (uint64_t seed = 0, round = 0; round < 10000; round++) {
        int code = (int)(random_below(&seed, UINT32_MAX) << round % 32);
        assert_in_range(failure_status(PB(rank_failed, .cause = CAUSE__ABORTED, .code = code)), 1,
                        255);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_has_its_status_and_words),
        cmocka_unit_test(no_abort_looks_like_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
