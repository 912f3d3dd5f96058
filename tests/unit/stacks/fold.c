/* Which frames of a stack are shown, and under what names. */
#include "brood-stacks/fold.h"
#include "base/containers.h"
#include "brood-stacks/demangle.h"
#include "unit.h"

#define ASSERT_FOLDS(expected, ...)                                                                \
    assert_folds(expected, (struct stack_frame[]){__VA_ARGS__},                                    \
                 COUNT_OF(((struct stack_frame[]){__VA_ARGS__})))

static void assert_folds(const char *expected, const struct stack_frame *frames, size_t count)
{
    char *text = fold_stack(frames, count);
    assert_string_equal(text, expected);
    arrfree(text);
}

static void mpi_is_one_frame(void **state)
{
    ASSERT_FOLDS("MPI_Recv in libmpi.so\nmain at a.c:3\n", {"poll", "libc.so.6"},
                 {"progress", "mca_btl_tcp.so"}, {"PMPI_Recv", "libmpi.so"}, {"main", "a", "a.c:3"},
                 {NULL, "libc.so.6"}, {"_start", "a"});
    ASSERT_FOLDS("MPI_Recv in a\nmain in a\n", {"progress", "a"}, {"MPI_Recv", "a"}, {"main", "a"});
}

static void a_call_back_from_mpi_is_shown(void **state)
{
    ASSERT_FOLDS("sleep in libc.so.6\nadd in a\nMPI_Reduce in libmpi.so\nmain in a\n",
                 {"nanosleep", "libc.so.6"}, {"sleep", "libc.so.6"}, {"add", "a"},
                 {"reduce", "libmpi.so"}, {"PMPI_Reduce", "libmpi.so"}, {"main", "a"});
}

static void a_stripped_program_is_one_frame(void **state)
{
    ASSERT_FOLDS("read in libc.so.6\n?? in a\n", {"__read", "libc.so.6"}, {NULL, "a"}, {NULL, "a"},
                 {NULL, "libc.so.6"}, {"__libc_start_main", "libc.so.6"}, {NULL, "a"});
    ASSERT_FOLDS("walk at a.c:9 (2 times)\n", {"walk", "a", "a.c:9"}, {"walk", "a", "a.c:9"});
}

static void any_stack_fits_a_screen(void **state)
{
    static const char *const functions[] = {NULL, "main", "f", "g", "MPI_Send", "h", "i", "j"};
    static const char *const objects[] = {"a", "a", "a", "b.so", "libc.so.6", "libmpi.so"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct stack_frame frames[100];
        size_t count = random_below(&seed, COUNT_OF(frames)), lines = 0;
        for (size_t i = 0; i < count; i++)
            frames[i] = (struct stack_frame){functions[random_below(&seed, COUNT_OF(functions))],
                                             objects[random_below(&seed, COUNT_OF(objects))]};
        char *text = fold_stack(frames, count);
        FOR_EACH (letter, text)
            lines += *letter == '\n';
        assert_in_range(lines, 1, 23);
        arrfree(text);
    }
}

static void names_are_as_in_the_source(void **state)
{
    static const char *const cases[][2] = {
        {"solve.constprop.0", "solve"},
        {"read@@GLIBC_2.2.5", "read"},
        {"__grid_MOD_halo", "grid::halo"},
        {"_Z4halfIdET_S0_", "half"},
        {"_ZN12_GLOBAL__N_14waitEv", "wait"},
        {"_ZNK4Grid4sizeEv", "Grid::size"},
        {"_ZN4GridlsEi", "Grid::operator<<"},
        {"_ZZ4mainENKUlvE_clEv", "main::{lambda#1}::operator()"},
        {"_Znothing", "_Znothing"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(demangle(&arena, cases[i][0]), cases[i][1]);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mpi_is_one_frame),
        cmocka_unit_test(a_call_back_from_mpi_is_shown),
        cmocka_unit_test(a_stripped_program_is_one_frame),
        cmocka_unit_test(any_stack_fits_a_screen),
        cmocka_unit_test(names_are_as_in_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
