/* The files of `shmem2`, the shared store of libpmix 5.0.2 to 6.1, which gives the store a new name
 * whenever its layout changes.
 *
 * The reply to PMIx_Init names a segment for the job and one for the session, each with the address
 * to map it at, and lists the keys in the order of their numbers. A segment has a page with the
 * count of its users, and then libpmix's own structures. Clients only read them, so they need no
 * class and no allocator, and ranks may share their keys. */
#include <src/util/pmix_hash.h>
#include <unistd.h>

#include "base/text.h"
#include "brood-pmix/internals/store.h"

enum segment {
    JOB_SEGMENT,
    SESSION_SEGMENT,
    SEGMENTS
};

/* These six are private to libpmix's source files. */

struct shared_job {
    pmix_tma_t allocator;
    void *next_free;
    pmix_list_t *keys, *nodes, *apps;
    pmix_hash_table_t *ranks;
};

struct shared_session {
    pmix_tma_t allocator;
    void *next_free;
    uint32_t id;
    pmix_list_t *keys, *nodes;
};

struct shared_node {
    pmix_list_item_t item;
    uint32_t id;
    char *name;
    pmix_list_t *aliases, *keys;
};

struct shared_app {
    pmix_list_item_t item;
    uint32_t number;
    pmix_list_t *keys, *nodes;
    void *job;
};

struct shared_rank {
    pmix_object_t object;
    pmix_pointer_array_t *keys, *qualifiers;
};

struct pmix_hash_element_t {
    int valid;
    union {
        uint32_t rank;
        void *longest[2];
    } key;
    pmix_tma_t *allocator;
    void *value;
};

/* A segment's bytes grow, and so move. A pointer that is meant for a client goes through local().
 */
struct image {
    char *address;
    char *bytes;
};

/* Linux puts programs, heaps and stacks near the ends of the address space and at a third and two
 * thirds of it. This is at 7/16, and the second segment at 15/32. */
static char *address_of(enum segment segment)
{
    int bits = 64 - __builtin_clzll((uintptr_t)__builtin_frame_address(0));
    return (char *)((uintptr_t)(14 + segment) << (bits - 5)); // NOLINT(performance-no-int-to-ptr)
}

static void *local(const struct image *image, const void *shared)
{
    return image->bytes + ((const char *)shared - image->address);
}

#define LOCAL_COPY(image, shared) ((__typeof__(shared))local(image, shared))

/* Zeroed bytes if `data` is NULL. Returns the address that clients see. */
static void *share(struct image *image, const void *data, size_t size)
{
    size_t room = roundup(size, sizeof(uint64_t));
    char *added = memset(arraddnptr(image->bytes, room), 0, room);
    if (data)
        memcpy(added, data, size);
    return image->address + (added - image->bytes);
}

#define SHARE(image, ...) share(image, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static char *share_text(struct image *image, const char *text)
{
    return text ? share(image, text, strlen(text) + 1) : NULL;
}

static pmix_data_array_t *share_procs(struct image *image, pmix_data_array_t procs)
{
    procs.array = share(image, procs.array, procs.size * sizeof(pmix_proc_t));
    return SHARE(image, procs);
}

/* A job's description has no other type that points to something. */
static pmix_value_t *share_value(struct image *image, pmix_value_t value)
{
    if (value.type == PMIX_STRING)
        value.data.string = share_text(image, value.data.string);
    else if (value.type == PMIX_PROC)
        value.data.proc = SHARE(image, *value.data.proc);
    else if (value.type == PMIX_DATA_ARRAY)
        value.data.darray = share_procs(image, *value.data.darray);
    return SHARE(image, value);
}

static pmix_list_t *share_empty_list(struct image *image)
{
    pmix_list_t *list = share(image, NULL, sizeof *list);
    pmix_list_item_t *end = &list->pmix_list_sentinel;
    LOCAL_COPY(image, end)->pmix_list_next = LOCAL_COPY(image, end)->pmix_list_prev = end;
    return list;
}

static void link_item(struct image *image, pmix_list_t *list, pmix_list_item_t *item)
{
    pmix_list_item_t *end = &list->pmix_list_sentinel;
    pmix_list_item_t *last = (pmix_list_item_t *)LOCAL_COPY(image, end)->pmix_list_prev;
    LOCAL_COPY(image, item)->pmix_list_prev = last;
    LOCAL_COPY(image, item)->pmix_list_next = end;
    LOCAL_COPY(image, last)->pmix_list_next = LOCAL_COPY(image, end)->pmix_list_prev = item;
    LOCAL_COPY(image, list)->pmix_list_length++;
}

static pmix_list_t *share_keys(struct image *image, const struct entry *entries)
{
    pmix_list_t *list = share_empty_list(image);
    FOR_EACH (entry, entries) {
        pmix_kval_t item = {.key = share_text(image, entry->key),
                            .value = share_value(image, entry->value)};
        link_item(image, list, SHARE(image, item));
    }
    return list;
}

static uint32_t number_in(const struct entry *entries, const char *key)
{
    const pmix_value_t *value = entry_find(entries, key);
    return value ? value->data.uint32 : UINT32_MAX;
}

static pmix_list_t *share_nodes(struct image *image, struct entry **nodes, pmix_list_t *empty)
{
    pmix_list_t *list = share_empty_list(image);
    FOR_EACH (keys, nodes) {
        struct shared_node node = {
            .id = number_in(*keys, PMIX_NODEID),
            .name = share_text(image, entry_find(*keys, PMIX_HOSTNAME)->data.string),
            .aliases = empty,
            .keys = share_keys(image, *keys)};
        link_item(image, list, SHARE(image, node));
    }
    return list;
}

static pmix_list_t *share_apps(struct image *image, struct entry **apps, pmix_list_t *empty)
{
    pmix_list_t *list = share_empty_list(image);
    FOR_EACH (keys, apps) {
        struct shared_app app = {.number = number_in(*keys, PMIX_APPNUM),
                                 .keys = share_keys(image, *keys),
                                 .nodes = empty};
        link_item(image, list, SHARE(image, app));
    }
    return list;
}

static struct shared_rank *share_rank(struct image *image, const struct entry *entries,
                                      pmix_pointer_array_t *no_qualifiers)
{
    pmix_pointer_array_t keys = {.size = (int)arrlen(entries),
                                 .addr = share(image, NULL, arrlenu(entries) * sizeof(void *))};
    for (int i = 0; i < keys.size; i++) {
        pmix_dstor_t key = {pmix_hash_lookup_key(UINT32_MAX, entries[i].key, NULL)->index,
                            UINT32_MAX, share_value(image, entries[i].value)};
        void *shared = SHARE(image, key);
        LOCAL_COPY(image, keys.addr)[i] = shared;
    }
    struct shared_rank rank = {.keys = SHARE(image, keys), .qualifiers = no_qualifiers};
    return SHARE(image, rank);
}

static void add_to_table(struct image *image, pmix_hash_table_t *table, uint32_t rank, void *keys)
{
    struct pmix_hash_element_t *elements = LOCAL_COPY(image, table->ht_table);
    size_t index = rank % table->ht_capacity;
    while (elements[index].valid)
        index = (index + 1) % table->ht_capacity;
    elements[index] = (struct pmix_hash_element_t){true, .key.rank = rank, .value = keys};
    table->ht_size++;
}

/* With the whole job entered first, no rank is more than one step from its own place. */
static pmix_hash_table_t *share_ranks(struct image *image, const struct store_contents *contents)
{
    pmix_hash_table_t table = {.ht_capacity = arrlenu(contents->group_of_rank) + 2};
    pmix_pointer_array_t *no_qualifiers = share(image, NULL, sizeof *no_qualifiers);
    struct shared_rank **groups = NULL;
    FOR_EACH (group, contents->groups)
        arrput(groups, share_rank(image, *group, no_qualifiers));
    struct shared_rank *whole = share_rank(image, contents->job, no_qualifiers);
    table.ht_table = share(image, NULL, table.ht_capacity * sizeof *table.ht_table);
    add_to_table(image, &table, PMIX_RANK_WILDCARD, whole);
    for (uint32_t rank = 0; groups && rank < arrlenu(contents->group_of_rank); rank++)
        add_to_table(image, &table, rank, groups[contents->group_of_rank[rank]]);
    arrfree(groups);
    return SHARE(image, table);
}

/* The last user removes the file, so the helper counts as one. Returns the first structure. */
static void *begin_segment(struct image *image, enum segment segment, size_t first_size)
{
    *image = (struct image){address_of(segment)};
    int32_t *users = share(image, NULL, (size_t)getpagesize());
    *LOCAL_COPY(image, users) = 1;
    return share(image, NULL, first_size);
}

static char *lay_out_job(const struct store_contents *contents)
{
    struct image image;
    struct shared_job *first = begin_segment(&image, JOB_SEGMENT, sizeof *first);
    pmix_list_t *empty = share_empty_list(&image);
    struct shared_job job = {.keys = empty,
                             .nodes = share_nodes(&image, contents->nodes, empty),
                             .apps = share_apps(&image, contents->apps, empty),
                             .ranks = share_ranks(&image, contents)};
    *LOCAL_COPY(&image, first) = job;
    return image.bytes;
}

static char *lay_out_session(const struct store_contents *contents)
{
    struct image image;
    struct shared_session *first = begin_segment(&image, SESSION_SEGMENT, sizeof *first);
    struct shared_session session = {.id = number_in(contents->session, PMIX_SESSION_ID),
                                     .keys = share_keys(&image, contents->session),
                                     .nodes = share_empty_list(&image)};
    *LOCAL_COPY(&image, first) = session;
    return image.bytes;
}

struct store_file *shmem2_lay_out(struct arena *arena, const struct store_contents *contents,
                                  const char *folder)
{
    char *segments[SEGMENTS] = {lay_out_job(contents), lay_out_session(contents)};
    struct store_file *files = NULL;
    for (int i = 0; i < SEGMENTS; i++)
        arrput(files, ((struct store_file){arena_printf(arena, "%s/pmix-shmem2-%d", folder, i),
                                           segments[i], arrlenu(segments[i])}));
    return files;
}

#define PUT(peer, buffer, name, kind, member, ...)                                                 \
    put_key(peer, buffer, "PMIX_GDS_SHMEM2_" name,                                                 \
            &(pmix_value_t){.type = kind, .data.member = __VA_ARGS__})
#define PUT_TEXT(peer, buffer, name, text)                                                         \
    PUT(peer, buffer, name, PMIX_STRING, string, (char *)(text))

static void put_segment(pmix_peer_t *peer, pmix_buffer_t *reply, enum segment segment,
                        const struct store_file *file)
{
    struct arena arena = {0};
    pmix_buffer_t *keys = PMIX_NEW(pmix_buffer_t);
    PUT_TEXT(peer, keys, "NSPACEID", peer->nptr->nspace);
    PUT_TEXT(peer, keys, "SMSEGID", arena_printf(&arena, "%d", segment));
    PUT_TEXT(peer, keys, "SEG_PATH", file->path);
    PUT_TEXT(peer, keys, "SEG_SIZE", arena_printf(&arena, "%zx", file->size));
    PUT_TEXT(peer, keys, "SEG_HADR", arena_printf(&arena, "%zx", (size_t)address_of(segment)));
    put_nested(peer, reply, "PMIX_GDS_SHMEM2_SEG_BLOB", keys);
    arena_clear(&arena);
}

/* libpmix numbers keys from 0 as it meets them, and never forgets one. */
static void put_key_numbers(pmix_peer_t *peer, pmix_buffer_t *reply)
{
    pmix_buffer_t *keys = PMIX_NEW(pmix_buffer_t);
    PUT_TEXT(peer, keys, "KIDX_NSPACEID", peer->nptr->nspace);
    PUT(peer, keys, "KIDX_TAB_SIZE", PMIX_UINT32, uint32, pmix_globals.keyindex.next_id);
    for (uint32_t number = 0; number < pmix_globals.keyindex.next_id; number++) {
        const pmix_regattr_input_t *key = pmix_hash_lookup_key(number, NULL, NULL);
        char *description = PMIx_Argv_join(key->description, '\n');
        PUT(peer, keys, "KIDX_INDEX", PMIX_UINT32, uint32, number);
        PUT(peer, keys, "KIDX_TYPE", PMIX_UINT16, uint16, key->type);
        PUT_TEXT(peer, keys, "KIDX_NAME", key->name);
        PUT_TEXT(peer, keys, "KIDX_STRING", key->string);
        if (text_given(description))
            PUT_TEXT(peer, keys, "KIDX_DESCRIPTION", description);
        PUT(peer, keys, "KIDX_ELEM_DONE", PMIX_UINT8, uint8, 1);
        free(description);
    }
    put_nested(peer, reply, "PMIX_GDS_SHMEM2_KIDX", keys);
}

void shmem2_reply(struct peer_request *request, const struct store_file *files)
{
    pmix_peer_t *peer = request->peer;
    pmix_buffer_t *reply = PMIX_NEW(pmix_buffer_t);
    put(peer, reply, &peer->nptr->nspace, PMIX_STRING);
    for (enum segment segment = 0; segment < SEGMENTS; segment++)
        put_segment(peer, reply, segment, &files[segment]);
    put_key_numbers(peer, reply);
    request_send_reply(request, reply);
}
