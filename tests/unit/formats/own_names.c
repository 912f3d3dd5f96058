/* Which full names the files of /etc give a machine. */
#include "formats/own_names.h"
#include "unit.h"

static void both_names_must_share_a_line_of_hosts(void **state)
{
    static const char hosts[] = "127.0.0.1 localhost\n"
                                "10.0.0.1\tJob.Example.org job # job.old.org\r\n"
                                "10.0.0.2 job.1-worker-0.test\n"
                                "10.0.0.3 job.other.org jobs";
    assert_true(own_names_share_line(hosts, "job", "job.example.org"));
    assert_false(own_names_share_line(hosts, "job", "job.example"));
    assert_false(own_names_share_line(hosts, "job", "job.old.org"));
    assert_false(own_names_share_line(hosts, "job", "job.1-worker-0.test"));
    assert_false(own_names_share_line(hosts, "job", "job.other.org"));
}

static void the_resolver_names_the_own_domains(void **state)
{
    static const char resolver[] = "; search old.org\ndomain a.org\nsearch b.org c.org.\n"
                                   "nameserver d.org\n";
    assert_true(own_names_share_line(resolver, "domain", "a.org"));
    assert_true(own_names_share_line(resolver, "search", "c.org"));
    assert_false(own_names_share_line(resolver, "search", "d.org"));
    assert_false(own_names_share_line(resolver, "search", "old.org"));
    assert_false(own_names_share_line(resolver, "search", "org"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_names_must_share_a_line_of_hosts),
        cmocka_unit_test(the_resolver_names_the_own_domains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
