/* Cutting a rank's bytes into lines. */
#include <string.h>

#include "base/containers.h"
#include "output/assembler.h"
#include "unit.h"

enum {
    BLOCK = 4096
};

static struct assembler assembler;

static int begin(void **state)
{
    blob_release(assembler_flush(&assembler));
    assembler = (struct assembler){.block = BLOCK};
    return 0;
}

static struct blob *feed(const char *bytes, size_t count)
{
    memcpy(assembler_space(&assembler, count + 10), bytes, count);
    return assembler_filled(&assembler, count);
}

static struct blob *feed_text(const char *text)
{
    return feed(text, strlen(text));
}

static struct blob *feed_letters(size_t count)
{
    memset(assembler_space(&assembler, count), 'x', count);
    return assembler_filled(&assembler, count);
}

static void assert_gives(struct blob *bytes, const char *text)
{
    assert_int_equal(blob_length(bytes), strlen(text));
    assert_memory_equal(bytes->data, text, strlen(text));
    blob_release(bytes);
}

static void only_whole_lines_come_out(void **state)
{
    assert_null(feed_text("on"));
    assert_null(feed_text(""));
    assert_gives(feed_text("e\ntwo\nthr"), "one\ntwo\n");
    assert_false(assembler.line_open);
    assert_gives(assembler_flush(&assembler), "thr");
    assert_true(assembler.line_open);
    assert_null(assembler_flush(&assembler));
    assert_gives(feed_text("ee\n"), "ee\n");
    assert_false(assembler.line_open);
}

static void a_fragment_is_a_prompt_unless_it_ends_a_block(void **state)
{
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_NONE);
    assert_null(feed_letters(BLOCK));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_BLOCK);
    assert_null(feed_letters(100));
    assert_null(feed_letters(100));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_PROMPT);
    assert_null(feed_letters(BLOCK - 200)); /* a block that came in several reads */
    assert_null(feed_text(""));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_BLOCK);
    blob_release(feed_text("\nname? "));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_PROMPT);
}

static void the_end_of_a_large_write_may_be_a_full_buffer(void **state)
{
    assert_null(feed_letters(8191));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_DOUBTFUL);
    assert_null(feed_letters(300)); /* what did not fit into the pipe */
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_DOUBTFUL);
    assert_null(feed_text("\r50%"));
    assert_null(feed_letters(3000));
    assert_int_equal(assembler_fragment(&assembler), FRAGMENT_PROMPT);
}

static void a_line_past_the_limit_goes_in_pieces(void **state)
{
    assert_null(feed_letters(MAX_LINE));
    struct blob *piece = feed_letters(1);
    assert_int_equal(blob_length(piece), MAX_LINE + 1);
    assert_true(assembler.line_open);
    blob_release(piece);
}

static void take(char **out, struct blob *bytes)
{
    if (bytes)
        bytes_append(out, bytes->data, bytes->length);
    blob_release(bytes);
}

static void any_reads_and_flushes_keep_every_byte(void **state)
{
    static char text[20000];
    for (uint64_t seed = 0, round = 0; round < 200; round++) {
        uint32_t line_length = 1 + random_below(&seed, 3000);
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)(random_below(&seed, line_length) ? i % 9 : '\n');
        char *out = NULL;
        for (size_t at = 0, count; at < sizeof text; at += count) {
            count = random_below(&seed, 2000);
            count = MIN(count, sizeof text - at);
            struct blob *lines = feed(text + at, count);
            assert_true(!lines || lines->data[lines->length - 1] == '\n');
            take(&out, lines);
            assert_null(memchr(text + arrlenu(out), '\n', assembler.held));
            if (!random_below(&seed, 5))
                take(&out, assembler_flush(&assembler));
        }
        take(&out, assembler_flush(&assembler));
        assert_int_equal(arrlenu(out), sizeof text);
        assert_memory_equal(out, text, sizeof text);
        arrfree(out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_whole_lines_come_out, begin),
        cmocka_unit_test_setup(a_fragment_is_a_prompt_unless_it_ends_a_block, begin),
        cmocka_unit_test_setup(the_end_of_a_large_write_may_be_a_full_buffer, begin),
        cmocka_unit_test_setup(a_line_past_the_limit_goes_in_pieces, begin),
        cmocka_unit_test_setup(any_reads_and_flushes_keep_every_byte, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
