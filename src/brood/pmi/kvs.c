#include "pmi/kvs.h"

#include <string.h>

#include "base/containers.h"

static const char *behind(const char *text)
{
    return text + strlen(text) + 1;
}

static void append_pair(char **pairs, const char *key, const char *value)
{
    bytes_append(pairs, key, strlen(key) + 1);
    bytes_append(pairs, value, strlen(value) + 1);
}

/* Where the key is, or else the gap for it. */
static const char **place_of(const struct kvs *kvs, const char *key)
{
    size_t index = stbds_hash_string((char *)key, 0) % kvs->table_size;
    while (kvs->table[index] && strcmp(kvs->table[index], key) != 0)
        index = (index + 1) % kvs->table_size;
    return &kvs->table[index];
}

static void make_room(struct kvs *kvs, size_t more)
{
    if (3 * (kvs->count + more) <= 2 * kvs->table_size)
        return;
    const char **old = kvs->table;
    size_t old_size = kvs->table_size;
    kvs->table_size = 2 * (kvs->count + more) + 1;
    kvs->table = xcalloc(kvs->table_size, sizeof *kvs->table);
    for (size_t i = 0; i < old_size; i++)
        if (old[i])
            *place_of(kvs, old[i]) = old[i];
    free(old);
}

/* The last byte is a NUL. A key without a value is passed over. */
static void add_pairs(struct kvs *kvs, struct blob *pairs)
{
    size_t strings = 0;
    for (const char *text = pairs->data; text < pairs->data + pairs->length; text = behind(text))
        strings++;
    make_room(kvs, strings / 2);
    arrput(kvs->blobs, blob_hold(pairs));
    kvs->bytes += pairs->length;
    for (const char *key = pairs->data; strings >= 2; strings -= 2, key = behind(behind(key))) {
        const char **place = place_of(kvs, key);
        if (*place)
            kvs->outdated_bytes += (size_t)(behind(behind(*place)) - *place);
        else
            kvs->count++;
        *place = key;
    }
}

static void add_and_free(struct kvs *kvs, char *pairs)
{
    struct blob *blob = blob_copy(pairs, arrlenu(pairs));
    add_pairs(kvs, blob);
    blob_release(blob);
    arrfree(pairs);
}

/* For ranks that put the same keys again and again. */
static void drop_outdated(struct kvs *kvs)
{
    if (kvs->outdated_bytes <= kvs->bytes / 2)
        return;
    struct kvs old = *kvs;
    char *pairs = NULL;
    for (size_t i = 0; i < old.table_size; i++)
        if (old.table[i])
            append_pair(&pairs, old.table[i], behind(old.table[i]));
    kvs->blobs = NULL;
    kvs->table = NULL;
    kvs->table_size = kvs->count = kvs->bytes = kvs->outdated_bytes = 0;
    add_and_free(kvs, pairs);
    old.fresh = NULL;
    kvs_clear(&old);
}

void kvs_set(struct kvs *kvs, const char *key, const char *value)
{
    char *pair = NULL;
    append_pair(&pair, key, value);
    add_and_free(kvs, pair);
    drop_outdated(kvs);
}

void kvs_put(struct kvs *kvs, const char *key, const char *value)
{
    kvs_set(kvs, key, value);
    append_pair(&kvs->fresh, key, value);
}

const char *kvs_get(struct kvs *kvs, const char *key)
{
    const char *pair = kvs->count ? *place_of(kvs, key) : NULL;
    return pair ? behind(pair) : NULL;
}

struct blob *kvs_take_new(struct kvs *kvs)
{
    struct blob *data = blob_copy(kvs->fresh, arrlenu(kvs->fresh));
    arrfree(kvs->fresh);
    return data;
}

void kvs_merge(struct kvs *kvs, struct blob *data)
{
    if (!blob_length(data) || data->data[data->length - 1])
        return;
    add_pairs(kvs, data);
    drop_outdated(kvs);
}

void kvs_clear(struct kvs *kvs)
{
    FOR_EACH (blob, kvs->blobs)
        blob_release(*blob);
    arrfree(kvs->blobs);
    free(kvs->table);
    arrfree(kvs->fresh);
    *kvs = (struct kvs){0};
}
