/* PMI-1 requests as the MPICH family really sends them. */
#include "pmi/request.h"

#include <string.h>

#include "pmi/kvs.h"
#include "unit.h"

static struct arena arena;

static struct pmi_request parse(const char *text)
{
    struct pmi_request request = {0};
    for (size_t cut = 0; cut < strlen(text); cut++)
        assert_int_equal(pmi_request_parse(&arena, text, cut, &request), 0);
    assert_int_equal(pmi_request_parse(&arena, text, strlen(text), &request), strlen(text));
    return request;
}

static void test_values_are_opaque(void **state)
{
    struct pmi_request put = parse("cmd=put kvsname=N key=-a/[1]-seg-1/9 value=segments=9 #$\n");
    assert_string_equal(put.command, "put");
    assert_string_equal(pmi_field(&put, "key"), "-a/[1]-seg-1/9");
    assert_string_equal(pmi_field(&put, "value"), "segments=9 #$");
    assert_string_equal(pmi_field(&put, "missing"), "");
}

static void test_a_service_may_hold_spaces(void **state)
{
    struct pmi_request publish = parse("cmd=publish_name service=my own svc port=tag#0$a b\n");
    assert_string_equal(pmi_field(&publish, "service"), "my own svc");
    assert_string_equal(pmi_field(&publish, "port"), "tag#0$a b");
    struct pmi_request lookup = parse("cmd=lookup_name service=my own svc \n");
    assert_string_equal(pmi_field(&lookup, "service"), "my own svc");
}

static void test_spawn_blocks_make_one_job(void **state)
{
    struct pmi_request first = parse(
        "mcmd=spawn\nnprocs=2\nexecname=./a b\ntotspawns=2\nspawnssofar=1\nargcnt=3\n"
        "arg1=x = y\narg2=\narg3=\\\npreput_num=1\npreput_key_0=PORT\npreput_val_0=p#1\n"
        "info_num=2\ninfo_key_0=wdir\ninfo_val_0=/usr\ninfo_key_1=hint\ninfo_val_1=1\nendcmd\n");
    struct pmi_request second = parse(
        "mcmd=spawn\nnprocs=1\nexecname=c\ntotspawns=2\nspawnssofar=2\narg1=z\nargcnt=1\nendcmd\n");
    JobSpec *spec = PB_NEW(&arena, job_spec);
    struct error error;
    assert_true(pmi_spawn_add(&arena, spec, "/", &first, &error));
    assert_false(pmi_spawn_is_last(&first));
    assert_true(pmi_spawn_add(&arena, spec, "/", &second, &error));
    assert_true(pmi_spawn_is_last(&second));

    const char *expected[] = {"./a b", "x = y", "", "\\"};
    assert_int_equal(spec->apps[0]->n_argv, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(spec->apps[0]->argv[i], expected[i]);
    assert_int_equal(spec->apps[0]->count, 2);
    assert_string_equal(spec->apps[0]->wdir, "/usr");
    assert_string_equal(spec->apps[1]->argv[1], "z");
    assert_string_equal(spec->preput[0]->key, "PORT");
    assert_string_equal(spec->preput[0]->value, "p#1");
}

static void test_a_spawn_of_no_ranks_is_refused(void **state)
{
    struct pmi_request block = parse("mcmd=spawn\nnprocs=0\nexecname=a\nendcmd\n");
    struct error error;
    assert_false(pmi_spawn_add(&arena, PB_NEW(&arena, job_spec), "/", &block, &error));
    assert_non_null(strstr(error.text, "ranks"));
}

static void test_a_share_carries_only_what_is_new(void **state)
{
    struct kvs here = {0}, there = {0};
    kvs_set(&here, "everywhere", "1");
    kvs_put(&here, "key", "old");
    kvs_put(&here, "key", "new");
    kvs_put(&here, "empty", "");
    struct blob *share = kvs_take_new(&here), *next = kvs_take_new(&here);
    kvs_merge(&there, share);
    assert_string_equal(kvs_get(&there, "key"), "new");
    assert_string_equal(kvs_get(&there, "empty"), "");
    assert_null(kvs_get(&there, "everywhere"));
    assert_int_equal(blob_length(next), 0);
    blob_release(share);
    blob_release(next);
    kvs_clear(&here);
    kvs_clear(&there);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_are_opaque),
        cmocka_unit_test(test_a_service_may_hold_spaces),
        cmocka_unit_test(test_spawn_blocks_make_one_job),
        cmocka_unit_test(test_a_spawn_of_no_ranks_is_refused),
        cmocka_unit_test(test_a_share_carries_only_what_is_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
