#include "pmi/kvs.h"

#include <string.h>

#include "base/containers.h"

void kvs_set(struct kvs *kvs, const char *key, const char *value)
{
    if (!kvs->entries)
        sh_new_arena(kvs->entries);
    free(shget(kvs->entries, key));
    shput(kvs->entries, key, xstrdup(value));
}

void kvs_put(struct kvs *kvs, const char *key, const char *value)
{
    kvs_set(kvs, key, value);
    bytes_append(&kvs->fresh, key, strlen(key) + 1);
    bytes_append(&kvs->fresh, value, strlen(value) + 1);
}

const char *kvs_get(struct kvs *kvs, const char *key)
{
    return kvs->entries ? shget(kvs->entries, key) : NULL;
}

struct blob *kvs_take_new(struct kvs *kvs)
{
    struct blob *data = blob_copy(kvs->fresh, arrlenu(kvs->fresh));
    arrfree(kvs->fresh);
    return data;
}

void kvs_merge(struct kvs *kvs, const struct blob *data)
{
    if (!blob_length(data) || data->data[data->length - 1])
        return;
    const char *end = data->data + data->length;
    for (const char *key = data->data, *value; key < end; key = strchr(value, '\0') + 1) {
        value = strchr(key, '\0') + 1;
        if (value == end)
            break;
        kvs_set(kvs, key, value);
    }
}

void kvs_clear(struct kvs *kvs)
{
    for (ptrdiff_t i = 0; i < shlen(kvs->entries); i++)
        free(kvs->entries[i].value);
    shfree(kvs->entries);
    arrfree(kvs->fresh);
}
