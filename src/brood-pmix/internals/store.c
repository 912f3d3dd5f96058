/* Notes which store each client reads, and gathers what goes into a shared one. */
#include "brood-pmix/internals/store.h"

#include <src/mca/gds/gds.h>

#include "base/text.h"

static pmix_gds_base_assign_module_fn_t library_assign;
static enum store_kind last_named, *store_of_fd;

/* libpmix calls it during a handshake, with the name that the client has sent. */
static pmix_status_t note_name(pmix_info_t *infos, size_t count, int *priority)
{
    const char *name = info_text(info_find(infos, count, PMIX_GDS_MODULE));
    last_named = !name                        ? STORE_HASH
                 : text_equal(name, "shmem2") ? STORE_SHMEM2
                 : text_equal(name, "ds21")   ? STORE_DS21
                                              : STORE_HASH;
    return library_assign(infos, count, priority);
}

void store_start(void)
{
    pmix_gds_base_module_t *hash = pmix_globals.mypeer->nptr->compat.gds;
    library_assign = hash->assign_module;
    hash->assign_module = note_name;
}

void store_note_handshake(int fd)
{
    if (arrlen(store_of_fd) <= fd)
        arrsetlen(store_of_fd, fd + 1);
    store_of_fd[fd] = last_named;
    last_named = STORE_HASH;
}

enum store_kind request_store(const struct peer_request *request)
{
    return request->peer->sd < 0 ? STORE_HASH : store_of_fd[request->peer->sd];
}

const pmix_value_t *entry_find(const struct entry *entries, const char *key)
{
    FOR_EACH (entry, entries)
        if (text_equal(entry->key, key))
            return &entry->value;
    return NULL;
}

static struct entry *entries_of(const pmix_value_t *array)
{
    const pmix_info_t *infos = array->data.darray->array;
    struct entry *entries = NULL;
    for (size_t i = 0; i < array->data.darray->size; i++)
        arrput(entries, ((struct entry){infos[i].key, infos[i].value}));
    return entries;
}

static void add_known_rank(struct store_contents *contents, struct entry *entries)
{
    contents->group_of_rank[entries->value.data.rank] = (uint32_t)arrlen(contents->groups);
    arrdel(entries, 0);
    arrput(contents->groups, entries);
}

static void add_known(struct store_contents *contents, const pmix_kval_t *known)
{
    if (text_equal(known->key, PMIX_PROC_INFO_ARRAY))
        add_known_rank(contents, entries_of(known->value));
    else if (text_equal(known->key, PMIX_NODE_INFO_ARRAY))
        arrput(contents->nodes, entries_of(known->value));
    else if (text_equal(known->key, PMIX_APP_INFO_ARRAY))
        arrput(contents->apps, entries_of(known->value));
    else if (text_equal(known->key, PMIX_SESSION_INFO_ARRAY) && !contents->session)
        contents->session = entries_of(known->value);
    else
        arrput(contents->job, ((struct entry){known->key, *known->value}));
}

static void add_remote_ranks(struct arena *arena, struct store_contents *contents,
                             const struct rank_table *table)
{
    struct {
        uint64_t key; /* the host and the app */
        uint32_t value;
    } *group_of = NULL;
    pmix_info_t infos[RANK_KEYS];
    for (uint32_t rank = 0; rank < table->layout->size; rank++) {
        if (!rank_is_remote(table, rank))
            continue;
        uint64_t place = (uint64_t)table->ranks[rank].host << 32 | table->ranks[rank].app;
        if (hmgeti(group_of, place) < 0) {
            struct entry *entries = NULL;
            rank_describe(table, rank, infos);
            for (size_t i = FIRST_COMMON_KEY; i < FIRST_COMMON_KEY + COMMON_KEYS; i++)
                arrput(entries,
                       ((struct entry){arena_strdup(arena, infos[i].key), infos[i].value}));
            hmput(group_of, place, (uint32_t)arrlen(contents->groups));
            arrput(contents->groups, entries);
        }
        contents->group_of_rank[rank] = hmget(group_of, place);
    }
    hmfree(group_of);
}

static void free_lists(struct entry **lists)
{
    FOR_EACH (entries, lists)
        arrfree(*entries);
    arrfree(lists);
}

struct store_file *store_lay_out(struct arena *arena, const struct peer_request *request,
                                 const struct rank_table *table, const char *folder)
{
    pmix_proc_t whole = name_of(request->peer);
    whole.rank = PMIX_RANK_WILDCARD;
    pmix_cb_t known;
    pmix_status_t status;
    PMIX_CONSTRUCT(&known, pmix_cb_t);
    known.proc = &whole;
    known.scope = PMIX_SCOPE_UNDEF;
    PMIX_GDS_FETCH_KV(status, pmix_globals.mypeer, &known);
    if (status != PMIX_SUCCESS)
        die("libpmix has lost a job's description: %s", PMIx_Error_string(status));

    struct arena scratch = {0};
    struct store_contents contents = {.nspace = whole.nspace};
    arrsetlen(contents.group_of_rank, request->peer->nptr->nprocs);
    FOR_EACH_ITEM (item, &known.kvs, pmix_kval_t)
        add_known(&contents, item);
    if (table)
        add_remote_ranks(&scratch, &contents, table);
    struct store_file *files = request_store(request) == STORE_SHMEM2
                                   ? shmem2_lay_out(arena, &contents, folder)
                                   : dstore_lay_out(arena, &contents, folder, request->peer);
    arrfree(contents.job);
    arrfree(contents.session);
    free_lists(contents.nodes);
    free_lists(contents.apps);
    free_lists(contents.groups);
    arrfree(contents.group_of_rank);
    arena_clear(&scratch);
    PMIX_DESTRUCT(&known);
    return files;
}
