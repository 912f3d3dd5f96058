/* The files of `ds21`, the shared store of libpmix 4. All numbers are size_t.
 *
 * The index names a job and counts its two series of segments, which are files of one size. A meta
 * segment has a number and then a row for each rank, the whole job coming first: where its keys are
 * in the data segments, taken as one, and how many. A key is its whole size, the sum of the letters
 * of its name, the name and its packed value. Rows may share keys. Nothing is written later, so the
 * helper takes no lock. A client takes what belongs to hosts, apps and the session from the usual
 * reply to its PMIx_Init. */
#include "base/text.h"
#include "brood-pmix/internals/store.h"
#include "brood-pmix/uplink.h"
#include "model/large_job.h"

enum {
    SEGMENT_SIZE = 4 << 20,
};

struct index {
    size_t jobs, continues;
    char nspace[PMIX_MAX_NSLEN + 1];
    size_t unused[2];
    size_t meta_segments, data_segments;
};

struct row {
    size_t rank, offset, count;
};

struct series {
    struct arena *arena;
    const char *prefix;
    struct store_file *files;
};

/* Returns where the bytes have been put. */
static size_t append(struct series *series, const void *bytes, size_t length)
{
    if (!series->files || arrlenu(arrlast(series->files).bytes) + length > SEGMENT_SIZE) {
        char *path = arena_printf(series->arena, "%s-%td", series->prefix, arrlen(series->files));
        arrput(series->files, ((struct store_file){.path = path, .size = SEGMENT_SIZE}));
        bytes_append(&arrlast(series->files).bytes, &(size_t){0}, sizeof(size_t));
    }
    char **last = &arrlast(series->files).bytes;
    bytes_append(last, bytes, length);
    return (arrlenu(series->files) - 1) * SEGMENT_SIZE + arrlenu(*last) - length;
}

/* A row's keys are in one segment. False for one that does not fit. */
static bool add_key(char **keys, const struct entry *entry, pmix_peer_t *peer)
{
    pmix_buffer_t packed;
    PMIX_CONSTRUCT(&packed, pmix_buffer_t);
    put(peer, &packed, &entry->value, PMIX_VALUE);
    size_t name_size = strlen(entry->key) + 1, sum = 0;
    for (const char *letter = entry->key; *letter; letter++)
        sum += (size_t)*letter;
    size_t size = sizeof size + sizeof sum + name_size + packed.bytes_used;
    bool fits = sizeof(size_t) + arrlenu(*keys) + size <= SEGMENT_SIZE;
    if (fits) {
        bytes_append(keys, &size, sizeof size);
        bytes_append(keys, &sum, sizeof sum);
        bytes_append(keys, entry->key, name_size);
        bytes_append(keys, packed.base_ptr, packed.bytes_used);
    }
    PMIX_DESTRUCT(&packed);
    return fits;
}

static struct row add_keys(struct series *data, const struct entry *entries, pmix_peer_t *peer)
{
    struct row row = {0};
    char *keys = NULL;
    FOR_EACH (entry, entries)
        row.count += add_key(&keys, entry, peer);
    row.offset = append(data, keys, arrlenu(keys));
    arrfree(keys);
    return row;
}

/* Before 4.2, libpmix looks among the job's keys for those of its session, app and host. */
static struct entry *list_job_keys(const struct store_contents *contents)
{
    struct entry *entries = NULL;
    FOR_EACH (entry, contents->job)
        arrput(entries, *entry);
    FOR_EACH (entry, contents->session)
        arrput(entries, *entry);
    FOR_EACH (entry, arrlen(contents->apps) == 1 ? contents->apps[0] : NULL)
        arrput(entries, *entry);
    FOR_EACH (node, contents->nodes)
        if (text_equal(entry_find(*node, PMIX_HOSTNAME)->data.string, setup->host))
            FOR_EACH (entry, *node)
                arrput(entries, *entry);
    return entries;
}

struct store_file *dstore_lay_out(struct arena *arena, const struct store_contents *contents,
                                  const char *folder, pmix_peer_t *peer)
{
    struct series meta = {arena, arena_printf(arena, "%s/smseg-%s", folder, contents->nspace)};
    struct series data = {arena, arena_printf(arena, "%s/smdataseg-%s", folder, contents->nspace)};
    struct entry *job_keys = list_job_keys(contents);
    struct row whole = add_keys(&data, job_keys, peer), *rows = NULL;
    FOR_EACH (group, contents->groups)
        arrput(rows, add_keys(&data, *group, peer));
    append(&meta, &whole, sizeof whole);
    FOR_EACH (group, rows ? contents->group_of_rank : NULL)
        append(&meta, &rows[*group], sizeof *rows);

    struct index index = {1, .meta_segments = arrlenu(meta.files),
                          .data_segments = arrlenu(data.files)};
    PMIX_LOAD_NSPACE(index.nspace, contents->nspace);
    struct store_file first = {.path = arena_printf(arena, "%s/" DSTORE_INDEX_FILE, folder),
                               .size = DSTORE_INDEX_SIZE};
    bytes_append(&first.bytes, &index, sizeof index);
    FOR_EACH (file, meta.files)
        arrput(data.files, *file);
    arrput(data.files, first);
    arrfree(meta.files);
    arrfree(job_keys);
    arrfree(rows);
    return data.files;
}
