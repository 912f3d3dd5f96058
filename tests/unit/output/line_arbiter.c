/* Which rank may write to a destination. */
#include <string.h>

#include "base/containers.h"
#include "output/assembler.h"
#include "output/line_arbiter.h"
#include "unit.h"

enum {
    RANKS = 4
};

static struct line_arbiter arbiter;
static char *written; /* with | for a newline that was forced */

static void record(void *context, const struct frame *frame, bool at_line_start)
{
    const struct blob *bytes = frame ? frame->message.payload : NULL;
    assert_int_equal(at_line_start, !arrlen(written) || strchr("\n|", arrlast(written)));
    text_append(&written, "%.*s", bytes ? (int)bytes->length : 1, bytes ? bytes->data : "|");
}

static int begin(void **state)
{
    arrfree(written);
    arbiter = (struct line_arbiter){.write = record};
    return 0;
}

static void put_output(const Output *output, const char *text, uint64_t now)
{
    struct blob *bytes = *text ? blob_copy(text, strlen(text)) : NULL;
    struct frame *frame = frame_from_message(&(struct message){.body = output, .payload = bytes});
    arbiter_put(&arbiter, frame, now);
    frame_release(frame);
    blob_release(bytes);
}

static void put(uint32_t rank, const char *text, uint64_t now)
{
    put_output(PB(output, .job = 1, .rank = rank, .channel = CHANNEL__STDOUT), text, now);
}

static void others_wait_in_order_until_the_line_ends(void **state)
{
    put(0, "a", 0);
    put(1, "b", 1);
    put(2, "c\n", 2);
    put(1, "b\n", 3);
    put(0, "a", 4);
    assert_string_equal(written, "aa");
    put(0, "\n", 5);
    assert_string_equal(written, "aa\nbb\nc\n");
    assert_int_equal(arbiter.waiting_cost, 0);
    assert_true(arbiter_deadline(&arbiter) == UINT64_MAX);
}

static void the_second_counts_from_when_somebody_waits(void **state)
{
    put(0, "a", 0);
    arbiter_expire(&arbiter, 5000);
    put(1, "b\n", 5000);
    put(0, "a", 5900);
    assert_int_equal(arbiter_deadline(&arbiter), 6000);
    arbiter_expire(&arbiter, 5999);
    assert_string_equal(written, "aa");
    arbiter_expire(&arbiter, 6000);
    assert_string_equal(written, "aa|b\n");
}

static void nobody_waits_for_a_stream_that_has_ended(void **state)
{
    put(0, "a", 0);
    put(1, "b", 0);
    put_output(PB(output, .job = 1, .channel = CHANNEL__STDERR, .last = true), "", 0);
    assert_string_equal(written, "a");
    put_output(PB(output, .job = 1, .channel = CHANNEL__STDOUT, .last = true), "", 0);
    assert_string_equal(written, "a|b");
}

static void another_job_and_a_notice_are_other_writers(void **state)
{
    put(0, "a", 0);
    put_output(PB(output, .job = 2, .channel = CHANNEL__STDOUT), "child", 0);
    put_output(PB(output, .job = 1, .channel = CHANNEL__NOTICE), "notice\n", 0);
    assert_string_equal(written, "a");
    arbiter_expire(&arbiter, UINT64_MAX);
    assert_string_equal(written, "a|child|notice\n");
}

static void only_a_line_past_the_limit_yields_to_a_flood(void **state)
{
    char *endless = memset(xcalloc(MAX_LINE + 2, 1), 'x', MAX_LINE + 1);
    put(0, "prompt", 0);
    while (arbiter.waiting_cost <= WAITING_ALLOWANCE)
        put(1, endless, 0);
    assert_int_equal(arbiter_deadline(&arbiter), LONGEST_WAIT_MS);
    put(0, endless, 0);
    arbiter_expire(&arbiter, 0);
    assert_null(arbiter.waiting);
    free(endless);
}

/* Rank R writes the messages 'a' + R and 'A' + R, and a newline only behind one of them. */
static void assert_unmixed(char *const sent[RANKS])
{
    size_t seen[RANKS] = {0};
    int rank = -1;
    FOR_EACH (message, written) {
        int source = (*message | ' ') - 'a';
        if (*message != '\n' && *message != '|') {
            assert_true(rank < 0 || rank == source);
            rank = source;
        }
        assert_true(rank >= 0);
        if (*message != '|')
            assert_int_equal(*message, sent[rank][seen[rank]++]);
        if (*message == '\n' || *message == '|')
            rank = -1;
    }
    for (rank = 0; rank < RANKS; rank++)
        assert_int_equal(seen[rank], arrlenu(sent[rank]));
}

static void any_order_mixes_nothing_and_keeps_nobody_waiting(void **state)
{
    for (uint64_t seed = 0, round = 0; round < 400; round++) {
        char *sent[RANKS] = {0};
        uint32_t writers = 1 + round % RANKS;
        begin(NULL);
        for (uint64_t now = 0; now < 20000; now += random_below(&seed, 400)) {
            uint32_t rank = random_below(&seed, writers);
            char text[] = {(char)("aA"[random_below(&seed, 2)] + rank),
                           random_below(&seed, 3) ? '\0' : '\n', '\0'};
            text_append(&sent[rank], "%s", text);
            put(rank, text, now);
            arbiter_expire(&arbiter, now);
            FOR_EACH (waiter, arbiter.waiting)
                assert_true(now - waiter->since < LONGEST_WAIT_MS);
        }
        arbiter_expire(&arbiter, UINT64_MAX);
        assert_unmixed(sent);
        assert_true(writers > 1 || !strchr(written, '|'));
        assert_int_equal(arbiter.waiting_cost, 0);
        for (size_t rank = 0; rank < RANKS; rank++)
            arrfree(sent[rank]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(others_wait_in_order_until_the_line_ends, begin),
        cmocka_unit_test_setup(the_second_counts_from_when_somebody_waits, begin),
        cmocka_unit_test_setup(nobody_waits_for_a_stream_that_has_ended, begin),
        cmocka_unit_test_setup(another_job_and_a_notice_are_other_writers, begin),
        cmocka_unit_test_setup(only_a_line_past_the_limit_yields_to_a_flood, begin),
        cmocka_unit_test(any_order_mixes_nothing_and_keeps_nobody_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
