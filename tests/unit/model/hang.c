/* Whom a job's ranks wait for. */
#include "model/hang.h"
#include "formats/idset.h"
#include "placing.h"

enum {
    JOB = 5,
    SIZE = 4
};

/* Four ranks on a and b, a letter each: before Init, in PMI, in PMIx, finalized, or exited early.
 */
static struct observation *sight(const char *stages)
{
    begin("a:2,b:2", NULL);
    add_app(SIZE, NULL);
    assert_int_equal(place(PLACE_NOW), PLACED);
    struct observation *seen = ARENA_ARRAY(&arena, struct observation, 1);
    *seen = (struct observation){JOB, layout, .ranks = ARENA_ARRAY(&arena, RankInfo *, SIZE),
                                 .collectives = ARENA_ARRAY(&arena, Waiting *, SIZE + 1)};
    for (uint32_t rank = SIZE; rank--;) {
        static const char letters[] = "bpxf";
        RankInfo *info = seen->ranks[seen->rank_count++] = PB_NEW(&arena, rank_info);
        info->rank = rank;
        info->exited = stages[rank] == 'e';
        info->stage = info->exited ? STAGE__BEFORE_INIT : strchr(letters, stages[rank]) - letters;
    }
    return seen;
}

static Proc *proc(uint32_t job, uint32_t rank)
{
    return arena_copy(&arena, PB(proc, .job = job, .rank = rank), sizeof(Proc));
}

/* One daemon's report that `arrived` waits for `member`. */
static void add_report(struct observation *seen, char *key, FenceKind kind, Proc *member,
                       Proc *arrived)
{
    Waiting *report = seen->collectives[seen->collective_count++] = PB_NEW(&arena, waiting);
    report->fence = arena_copy(&arena, PB(fence, .key = key, .kind = kind), sizeof(Fence));
    PB_APPEND(&arena, report->fence, members, member);
    PB_APPEND(&arena, report, arrived, arrived);
}

static void init_is_missed_only_where_somebody_waits(void **state)
{
    assert_null(hang_explain(&arena, sight("bbbb")));
    assert_null(hang_explain(&arena, sight("fbbb")));
    assert_null(hang_explain(&arena, sight("xxxx")));
    assert_string_equal(hang_explain(&arena, sight("ppbp")),
                        "rank 2 on b has not reached MPI_Init");
    struct observation *child = sight("bbbb");
    child->parent_waits = true;
    assert_string_equal(hang_explain(&arena, child), "ranks 0-3 on a,b have not reached MPI_Init");
}

static void a_collective_of_another_job_counts_if_it_names_this_one(void **state)
{
    struct observation *seen = sight("xxxx");
    add_report(seen, "theirs", FENCE_KIND__FENCE, proc(JOB + 1, EVERY_RANK), proc(JOB + 1, 0));
    assert_null(hang_explain(&arena, seen));
    add_report(seen, "both", FENCE_KIND__CONNECT, proc(JOB, 1), proc(JOB + 1, 1));
    assert_string_equal(hang_explain(&arena, seen),
                        "rank 1 on a has not reached a connect that others wait in");
}

static void only_a_rank_that_is_awaited_deserts(void **state)
{
    struct observation *seen = sight("xbex");
    add_report(seen, "pair", FENCE_KIND__FENCE, proc(JOB, 1), proc(JOB, 0));
    assert_null(hang_find_exited_before_init(seen));
    add_report(seen, "all", FENCE_KIND__FENCE, proc(JOB, EVERY_RANK), proc(JOB, 3));
    assert_int_equal(hang_find_exited_before_init(seen)->rank, 2);
}

static void the_reports_of_one_fence_add_up(void **state)
{
    for (uint32_t arrivals = 1; arrivals < 1 << SIZE; arrivals++) {
        struct observation *seen = sight("xxxx");
        uint32_t late[SIZE], count = 0;
        for (uint32_t rank = 0; rank < SIZE; rank++) {
            if (arrivals >> rank & 1)
                add_report(seen, "k", FENCE_KIND__FENCE, proc(JOB, EVERY_RANK), proc(JOB, rank));
            else
                late[count++] = rank;
        }
        const char *text = hang_explain(&arena, seen);
        assert_int_equal(!text, !count);
        assert_true(!count || strstr(text, arena_printf(&arena, " %s on ",
                                                        idset_format(&arena, late, count))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(init_is_missed_only_where_somebody_waits),
        cmocka_unit_test(a_collective_of_another_job_counts_if_it_names_this_one),
        cmocka_unit_test(only_a_rank_that_is_awaited_deserts),
        cmocka_unit_test(the_reports_of_one_fence_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
