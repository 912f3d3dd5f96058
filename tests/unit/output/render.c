/* The formats of output. */
#include <jansson.h>
#include <string.h>
#include <time.h>

#include "base/containers.h"
#include "output/render.h"
#include "unit.h"

static Output output;
static char *out;

static int begin(void **state)
{
    setenv("TZ", "EAST-2", true);
    tzset();
    output = *PB(output, .job = 7, .rank = 12, .channel = CHANNEL__STDERR, .host = "far",
                 .time_us = 1700000000250000);
    return 0;
}

static const char *render_bytes(const Format *format, uint32_t root, const char *data,
                                size_t length, bool at_line_start)
{
    struct blob *bytes = blob_copy(data, length);
    arrfree(out);
    render_output(&out, format, root, &output, bytes, at_line_start);
    arrput(out, '\0');
    blob_release(bytes);
    return out;
}

static const char *render(const Format *format, uint32_t root, const char *text)
{
    return render_bytes(format, root, text, strlen(text), true);
}

static void each_line_gets_the_prefixes(void **state)
{
    const Format *label = PB(format, .label = true);
    assert_string_equal(render(PB(format), 7, "a\nb"), "a\nb");
    assert_string_equal(render(label, 7, "a\n\nb"), "12: a\n12: \n12: b");
    assert_string_equal(render(label, 3, "a\n"), "7.12: a\n");
    assert_string_equal(render_bytes(label, 7, "a\nb\n", 4, false), "a\n12: b\n");
    assert_string_equal(render(PB(format, .tag = true, .timestamp = true), 7, "a\n"),
                        "2023-11-15T00:13:20.250000 [7,12]<stderr>: a\n");
}

static void a_notice_has_no_format(void **state)
{
    output.channel = CHANNEL__NOTICE;
    assert_string_equal(render(PB(format, .label = true), 7, "brood: a\n"), "brood: a\n");
    assert_string_equal(render(PB(format, .json = true), 7, "brood: a\n"), "brood: a\n");
}

#define SOURCE                                                                                     \
    "{\"job\":7,\"rank\":12,\"host\":\"far\",\"stream\":\"stderr\",\"time\":1700000000.25,"

static void json_is_one_object_a_line(void **state)
{
    assert_string_equal(render(PB(format, .json = true), 7, "\"é\"\n\xff"),
                        SOURCE "\"data\":\"\\\"é\\\"\\n\"}\n" SOURCE "\"hex\":\"ff\"}\n");
}

static void append_decoded(char **bytes, const json_t *object)
{
    const json_t *text = json_object_get(object, "data");
    if (text)
        bytes_append(bytes, json_string_value(text), json_string_length(text));
    for (const char *hex = json_string_value(json_object_get(object, "hex")); hex && *hex; hex += 2)
        arrput(*bytes, (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
}

static void json_gives_back_any_bytes(void **state)
{
    static const char alphabet[] = "a\n\n\"\\\r\x01\xc3\xa9\xff";
    for (uint64_t seed = 0, round = 0; round < 500; round++) {
        char data[40], *decoded = NULL;
        for (size_t i = 0; i < sizeof data; i++)
            data[i] = alphabet[random_below(&seed, sizeof alphabet)];
        const char *line = render_bytes(PB(format, .json = true), 7, data, sizeof data, true);
        for (; *line; line = strchr(line, '\n') + 1) {
            json_t *object = json_loadb(line, strcspn(line, "\n"), JSON_ALLOW_NUL, NULL);
            assert_non_null(object);
            append_decoded(&decoded, object);
            json_decref(object);
        }
        assert_int_equal(arrlenu(decoded), sizeof data);
        assert_memory_equal(decoded, data, sizeof data);
        arrfree(decoded);
    }
}

static void a_template_gives_a_path(void **state)
{
    static const char *const cases[][2] = {
        {"%h/%j.%t", "far/7.12"}, {"%%t", "%t"}, {"%s%n", "%s%n"}, {"100%", "100%"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *path = render_path(cases[i][0], &output);
        assert_string_equal(path, cases[i][1]);
        free(path);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_line_gets_the_prefixes, begin),
        cmocka_unit_test_setup(a_notice_has_no_format, begin),
        cmocka_unit_test_setup(json_is_one_object_a_line, begin),
        cmocka_unit_test_setup(json_gives_back_any_bytes, begin),
        cmocka_unit_test_setup(a_template_gives_a_path, begin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
