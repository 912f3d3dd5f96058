/* The info keys of a spawn. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "model/spawn_keys.h"
#include "placing.h"

static bool apply(const char *key, const char *value)
{
    return spawn_key_apply(&arena, spec, spec->apps[0], "/proc/self/fd", key, value, &error);
}

static void host_keys_place_the_children(void **state)
{
    int fd = memfd_create("hosts", 0);
    assert_true(fd_write_all(fd, "c slots=1\n", 10));
    begin("a:2,b:2,c:2", NULL);
    add_app(3, NULL);
    assert_true(apply("host", "b") && apply("hostfile", arena_printf(&arena, "%d", fd)));
    assert_true(apply("map_by", "node") && apply("soft", "1:3"));
    assert_string_equal(outcome(PLACE_NOW), "bcb");

    assert_true(apply("add-host", "d:2,e") &&
                apply("add-hostfile", arena_printf(&arena, "%d", fd)));
    assert_int_equal(spec->n_add_hosts, 3);
    assert_string_equal(spec->add_hosts[2]->name, "c");
    close(fd);
}

static void other_keys_reach_the_app(void **state)
{
    begin("a", NULL);
    App *app = add_app(1, NULL);
    assert_true(apply("wdir", "sub") && apply("path", "/x:/y") && apply("bind_to", "core"));
    assert_true(apply("env", "A=1\n\nB=two words\n") && apply("env", "C="));
    assert_string_equal(app->wdir, "sub");
    assert_string_equal(app->path, "/x:/y");
    assert_int_equal(spec->mapping->bind_to, LEVEL__CORE);
    assert_int_equal(app->n_env, 3);
    assert_string_equal(app->env[1], "B=two words");
}

static void a_wrong_value_names_its_key(void **state)
{
    static const char *const cases[][2] = {
        {"host", "-oX"}, {"hostfile", "missing"}, {"env", "NAME"}, {"rank_by", "luck"}};
    begin("a", NULL);
    add_app(1, NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(apply(cases[i][0], cases[i][1]));
        assert_non_null(strstr(error.text, cases[i][0]));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_keys_place_the_children),
        cmocka_unit_test(other_keys_reach_the_app),
        cmocka_unit_test(a_wrong_value_names_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, clear_arena);
}
