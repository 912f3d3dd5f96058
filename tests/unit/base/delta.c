#include "base/delta.h"

#include <string.h>

#include "base/containers.h"
#include "unit.h"

static uint64_t seed = 1;

static uint32_t pick(size_t bound)
{
    return random_below(&seed, (uint32_t)bound);
}

/* With few letters, many blocks are equal. */
static void add_random(char **text, size_t length, uint32_t letters)
{
    while (length--)
        arrput(*text, (char)(250 + pick(letters)));
}

/* Pieces of `original`, mostly in order, with new bytes between them. */
static struct blob *vary(const char *original)
{
    char *text = NULL;
    for (size_t at = 0, length; at < arrlenu(original); at += length + pick(3)) {
        length = pick(arrlenu(original) - at + 1);
        bytes_append(&text, original + (pick(8) ? at : 0), length);
        add_random(&text, pick(20), 256);
    }
    struct blob *bytes = blob_copy(text, arrlenu(text));
    arrfree(text);
    return bytes;
}

static void every_string_comes_back_in_any_order(void **state)
{
    struct delta_store store = {0};
    char *originals[2 * DELTA_BASES] = {0};
    struct stored {
        struct blob *bytes;
        struct delta *delta;
    } *all = NULL;
    for (size_t i = 1; i < COUNT_OF(originals); i++)
        add_random(&originals[i], pick(1U << (2 * i)), 1 + pick(i * i));
    for (int step = 0; step < 4000 || arrlen(all); step++) {
        if (step < 4000 && (!arrlen(all) || pick(3))) {
            struct blob *bytes = vary(originals[pick(COUNT_OF(originals))]);
            arrput(all, ((struct stored){bytes, delta_create(&store, bytes)}));
            continue;
        }
        size_t index = pick(arrlenu(all));
        struct blob *restored = delta_restore(all[index].delta);
        assert_int_equal(restored->length, all[index].bytes->length);
        assert_memory_equal(restored->data, all[index].bytes->data, restored->length);
        blob_release(restored);
        blob_release(all[index].bytes);
        delta_destroy(&store, all[index].delta);
        arrdelswap(all, index);
    }
    assert_memory_equal(&store, &(struct delta_store){0}, sizeof store);
    for (size_t i = 0; i < COUNT_OF(originals); i++)
        arrfree(originals[i]);
    arrfree(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_string_comes_back_in_any_order)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
