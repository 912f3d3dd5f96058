/* The files that clients have asked to have removed. libpmix would do that on the loop. */
#include "base/text.h"
#include "base/work.h"
#include "brood-pmix/internals/private.h"
#include "brood-pmix/shutdown.h"

static void move_items(pmix_list_t *to, pmix_list_t *from)
{
    PMIX_CONSTRUCT(to, pmix_list_t);
    for (pmix_list_item_t *item; (item = pmix_list_remove_first(from));)
        pmix_list_append(to, item);
}

static void execute(void *epilog)
{
    pmix_execute_epilog(epilog);
}

static void on_executed(void *context)
{
    pmix_epilog_t *epilog = context;
    PMIX_LIST_DESTRUCT(&epilog->cleanup_dirs);
    PMIX_LIST_DESTRUCT(&epilog->cleanup_files);
    PMIX_LIST_DESTRUCT(&epilog->ignores);
    free(epilog);
    shutdown_release();
}

static void take_over(pmix_epilog_t *original)
{
    if (pmix_list_is_empty(&original->cleanup_dirs) && pmix_list_is_empty(&original->cleanup_files))
        return;
    pmix_epilog_t *epilog = NEW(pmix_epilog_t);
    epilog->uid = original->uid;
    epilog->gid = original->gid;
    move_items(&epilog->cleanup_dirs, &original->cleanup_dirs);
    move_items(&epilog->cleanup_files, &original->cleanup_files);
    move_items(&epilog->ignores, &original->ignores);
    shutdown_hold();
    work_start(execute, on_executed, epilog);
}

void epilogs_take_over(const pmix_nspace_t nspace)
{
    for (int i = 0; i < pmix_server_globals.clients.size; i++) {
        pmix_peer_t *peer = pmix_pointer_array_get_item(&pmix_server_globals.clients, i);
        if (peer && text_equal(peer->info->pname.nspace, nspace)) {
            take_over(&peer->epilog);
            take_over(&peer->nptr->epilog);
        }
    }
}
