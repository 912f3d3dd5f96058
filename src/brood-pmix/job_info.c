#include "brood-pmix/job_info.h"

#include <hwloc.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-pmix/holds.h"
#include "brood-pmix/rank_table.h"
#include "brood-pmix/server.h"
#include "brood-pmix/uplink.h"
#include "model/debugging.h"
#include "model/large_job.h"
#include "model/layout.h"
#include "model/runs.h"

enum {
    /* Of a large job. Each host costs a rank of libpmix 4 a kilobyte, and time for each other. */
    MOST_DESCRIBED_HOSTS = 1024,
    MOST_LOCAL_KEYS = 6,
};

struct app_tally {
    uint32_t size, leader;
};

struct builder {
    struct arena *arena;
    const LocalJob *job;
    const Layout *layout;
    const struct rank_table *table;
    const char *folder;
    pmix_proc_t *parent; /* or NULL */
    bool large;
    char **ranks_of_host;   /* a list for each host; growing arrays */
    struct app_tally *apps; /* their ranks so far */
    pmix_info_t *infos;
};

#define ADD(builder, ...) arrput((builder)->infos, (__VA_ARGS__))

static pmix_data_array_t *nest(struct arena *arena, const pmix_info_t *infos, size_t count)
{
    return data_array(arena, PMIX_INFO, arena_copy(arena, infos, count * sizeof *infos), count);
}

/* Names the caches, cores and so on that a list of CPUs touches. */
static char *locality_of(struct arena *arena, const char *cpus)
{
    pmix_cpuset_t set = {.source = "hwloc", .bitmap = hwloc_bitmap_alloc()};
    char *locality = NULL;
    if (hwloc_bitmap_list_sscanf(set.bitmap, cpus) == 0)
        PMIx_server_generate_locality_string(&set, &locality);
    char *kept = locality ? arena_strdup(arena, locality) : NULL;
    free(locality);
    hwloc_bitmap_free(set.bitmap);
    return kept;
}

/* An unbound rank may run wherever its daemon may, and so wherever we may. Without a locality,
 * Open MPI cannot share a host's network cards out among its ranks. */
static char *unbound_locality(void)
{
    static struct arena arena;
    static char *locality;
    if (!locality) {
        char *cpus = server_own_cpus();
        locality = cpus ? locality_of(&arena, cpus) : NULL;
        free(cpus);
    }
    return locality;
}

/* Returns how many keys it has written. */
static size_t describe_local_rank(const struct builder *builder, uint32_t rank,
                                  pmix_info_t infos[MOST_LOCAL_KEYS])
{
    const LocalJob *job = builder->job;
    uint32_t local = builder->table->ranks[rank].local_rank;
    const char *cpus = local < job->n_cpus ? job->cpus[local] : NULL;
    char *locality = cpus ? locality_of(builder->arena, cpus) : unbound_locality();
    size_t count = 0;
    if (cpus)
        infos[count++] = INFO_TEXT(PMIX_CPUSET, arena_printf(builder->arena, "hwloc:%s", cpus));
    if (locality)
        infos[count++] = INFO_TEXT(PMIX_LOCALITY_STRING, locality);
    if (builder->folder)
        infos[count++] =
            INFO_TEXT(PMIX_PROCDIR, rank_folder(builder->arena, builder->folder, rank));
    if (builder->parent)
        infos[count++] = INFO(PMIX_PARENT_ID, PMIX_PROC, proc, builder->parent);
    infos[count++] = INFO_BOOL(PMIX_SPAWNED, builder->parent != NULL);
    infos[count++] = INFO_U32(PMIX_REINCARNATION, 0);
    return count;
}

static void add_rank(struct builder *builder, uint32_t rank)
{
    struct rank_place place = builder->table->ranks[rank];
    text_append(&builder->ranks_of_host[place.host], "%s%u", place.local_rank ? "," : "", rank);
    if (!builder->apps[place.app].size++)
        builder->apps[place.app].leader = rank;
    bool remote = rank_is_remote(builder->table, rank);
    /* libpmix fails every PMIx_Init if it has nothing about the last rank. */
    if (remote && builder->large && rank + 1 < builder->layout->size)
        return;
    pmix_info_t infos[RANK_KEYS + MOST_LOCAL_KEYS];
    rank_describe(builder->table, rank, infos);
    size_t count = RANK_KEYS + (remote ? 0 : describe_local_rank(builder, rank, infos + RANK_KEYS));
    ADD(builder, INFO_ARRAY(PMIX_PROC_INFO_ARRAY, nest(builder->arena, infos, count)));
}

static char *join_words(struct arena *arena, const App *app)
{
    char *text = NULL;
    for (size_t i = 0; i < app->n_argv; i++)
        text_append(&text, "%s%s", i ? " " : "", app->argv[i]);
    return text_keep(arena, text);
}

/* The job's ranks in that process set, or NULL if they are none or many. */
static pmix_data_array_t *set_members(const struct builder *builder, const char *set)
{
    const Launch *launch = builder->job->launch;
    NamedSet found = NAMED_SET__INIT;
    for (uint32_t rank = 0; *set && rank < builder->layout->size; rank++) {
        if (text_equal(launch->spec->apps[builder->table->ranks[rank].app]->pset, set))
            PB_APPEND(builder->arena, &found, members,
                      PB_IN(builder->arena, proc, .job = launch->job, .rank = rank));
        if (found.n_members > MOST_LISTED_PROCS)
            return NULL;
    }
    return found.n_members ? procs_to_pmix(builder->arena, found.members, found.n_members) : NULL;
}

static void add_app(struct builder *builder, uint32_t number, bool with_set)
{
    const JobSpec *spec = builder->job->launch->spec;
    const App *app = spec->apps[number];
    const char *folder = *app->wdir == '/' ? app->wdir
                         : *app->wdir ? arena_printf(builder->arena, "%s/%s", spec->cwd, app->wdir)
                                      : spec->cwd;
    pmix_data_array_t *members = set_members(builder, app->pset);
    pmix_info_t infos[] = {INFO_U32(PMIX_APPNUM, number),
                           INFO_U32(PMIX_APP_SIZE, builder->apps[number].size),
                           INFO_RANK(PMIX_APPLDR, builder->apps[number].leader),
                           INFO_TEXT(PMIX_APP_ARGV, join_words(builder->arena, app)),
                           INFO_TEXT(PMIX_WDIR, folder),
                           INFO_TEXT(PMIX_PSET_NAME, app->pset),
                           INFO_ARRAY(PMIX_PSET_MEMBERS, members)};
    size_t count = COUNT_OF(infos) - !members - !with_set;
    ADD(builder, INFO_ARRAY(PMIX_APP_INFO_ARRAY, nest(builder->arena, infos, count)));
}

static void add_apps(struct builder *builder)
{
    size_t count = builder->job->launch->spec->n_apps;
    char *sizes = NULL, *leaders = NULL;
    /* Open MPI finds a set's members by asking for that of every rank, and fails if one has none.
     */
    bool has_sets = false;
    for (size_t i = 0; i < count; i++)
        has_sets |= text_given(builder->job->launch->spec->apps[i]->pset);
    for (uint32_t i = 0; i < count; i++) {
        struct app_tally app = builder->apps[i];
        add_app(builder, i, has_sets);
        text_append(&sizes, "%s%u", i ? " " : "", app.size);
        text_append(&leaders, "%s%u", i ? " " : "", app.leader);
    }
    ADD(builder, INFO_U32(PMIX_JOB_NUM_APPS, (uint32_t)count));
    ADD(builder, INFO_TEXT("OMPI_APP_SIZES", text_keep(builder->arena, sizes)));
    ADD(builder, INFO_TEXT("OMPI_FIRST_RANKS", text_keep(builder->arena, leaders)));
}

/* From these two lists libpmix makes a record of each rank, so a large job does without. */
static void add_maps(struct builder *builder)
{
    char *hosts = NULL, *ranks = NULL;
    for (size_t i = 0; i < builder->layout->n_hosts; i++) {
        text_append(&hosts, "%s%s", i ? "," : "raw:", builder->table->host_names[i]);
        text_append(&ranks, "%s%s", i ? ";" : "raw:", builder->ranks_of_host[i]);
    }
    ADD(builder, INFO_TEXT(PMIX_NODE_MAP, text_keep(builder->arena, hosts)));
    ADD(builder, INFO_TEXT(PMIX_PROC_MAP, text_keep(builder->arena, ranks)));
}

static void add_host(struct builder *builder, uint32_t index)
{
    const LocalJob *job = builder->job;
    const Layout *layout = builder->layout;
    const char *ranks = builder->ranks_of_host[index];
    bool with_procs = (int)index == builder->table->own_host && job->n_local_procs;
    pmix_info_t infos[] = {
        INFO_TEXT(PMIX_HOSTNAME, builder->table->host_names[index]),
        INFO_U32(PMIX_NODEID, layout_daemon(layout, index)),
        INFO_TEXT(PMIX_LOCAL_PEERS, ranks),
        INFO_RANK(PMIX_LOCALLDR, (pmix_rank_t)strtoul(ranks, NULL, 10)),
        INFO_U32(PMIX_LOCAL_SIZE, layout_rank_count(layout, index)),
        INFO_U32(PMIX_NODE_SIZE, with_procs ? (uint32_t)job->n_local_procs
                                            : runs_at(RUNS(job->launch, node_size_runs, 0), index)),
        INFO_ARRAY(PMIX_LOCAL_PROCS,
                   with_procs ? procs_to_pmix(builder->arena, job->local_procs, job->n_local_procs)
                              : NULL)};
    ADD(builder, INFO_ARRAY(PMIX_NODE_INFO_ARRAY,
                            nest(builder->arena, infos, COUNT_OF(infos) - !with_procs)));
}

static void add_hosts(struct builder *builder)
{
    const Layout *layout = builder->layout;
    for (uint32_t i = 0; i < layout->n_hosts; i++) {
        builder->ranks_of_host[i] = text_keep(builder->arena, builder->ranks_of_host[i]);
        if (layout->n_hosts <= MOST_DESCRIBED_HOSTS || (int)i == builder->table->own_host)
            add_host(builder, i);
    }
    ADD(builder, INFO_TEXT(PMIX_NODE_LIST, job_info_host_names(builder->arena, layout)));
}

static void add_whole_job(struct builder *builder)
{
    const Launch *launch = builder->job->launch;
    /* libpmix keeps one universe size for each session, and never drops a session. */
    ADD(builder, INFO_U32(PMIX_SESSION_ID, launch->universe));
    ADD(builder, INFO_U32(PMIX_UNIV_SIZE, launch->universe));
    ADD(builder, INFO_TEXT(PMIX_JOBID, namespace_of(builder->arena, launch->job)));
    ADD(builder, INFO_U32(PMIX_JOB_SIZE, builder->layout->size));
    ADD(builder, INFO_U32(PMIX_MAX_PROCS, builder->layout->size));
    ADD(builder, INFO_U32(PMIX_NUM_NODES, builder->layout->n_hosts));
    ADD(builder, INFO_RANK(PMIX_NPROC_OFFSET, launch->first_global_rank));
    if (launch->spec->context->survives_deaths)
        ADD(builder, INFO_BOOL(PMIX_JOB_RECOVERABLE, true));
    if (launch->parent && launch->parent->job) {
        pmix_proc_t *parent = builder->parent = ARENA_ARRAY(builder->arena, pmix_proc_t, 1);
        *parent = proc_to_pmix(launch->parent->job, launch->parent->rank);
        ADD(builder, INFO_BOOL(PMIX_SPAWNED, true));
        ADD(builder, INFO(PMIX_PARENT_ID, PMIX_PROC, proc, parent));
    }
}

static void add_debugging(struct builder *builder)
{
    const JobSpec *spec = builder->job->launch->spec;
    pmix_info_t hold;
    if (holds_describe(spec->hold, &hold))
        ADD(builder, hold);
    if (debugging_is_daemon_job(spec))
        ADD(builder, INFO_BOOL(PMIX_DEBUGGER_DAEMONS, true));
    if (spec->debug_target) {
        pmix_proc_t *target = ARENA_ARRAY(builder->arena, pmix_proc_t, 1);
        PMIX_LOAD_PROCID(target, spec->debug_target->nspace, spec->debug_target->rank);
        ADD(builder, INFO(PMIX_DEBUG_TARGET, PMIX_PROC, proc, target));
    }
}

static void add_own_host(struct builder *builder, const char *folder)
{
    ADD(builder, INFO_TEXT(PMIX_TMPDIR, setup->folder));
    ADD(builder, INFO_TEXT(PMIX_NSDIR, folder));
    ADD(builder, INFO_BOOL(PMIX_TDIR_RMCLEAN, true));
    /* Open MPI 5 takes even `false` for yes. */
    if (builder->job->oversubscribed)
        ADD(builder, INFO_BOOL(PMIX_NODE_OVERSUBSCRIBED, true));
}

pmix_info_t *job_info_build(struct arena *arena, const LocalJob *job, const char *folder)
{
    const Layout *layout = job->launch->layout;
    size_t app_count = job->launch->spec->n_apps;
    struct builder builder = {.arena = arena,
                              .job = job,
                              .layout = layout,
                              .table = rank_table_create(arena, job->launch),
                              .folder = folder,
                              .large = job_is_large(layout),
                              .ranks_of_host = ARENA_ARRAY(arena, char *, layout->n_hosts),
                              .apps = ARENA_ARRAY(arena, struct app_tally, app_count)};
    add_whole_job(&builder);
    add_debugging(&builder);
    for (uint32_t rank = 0; rank < layout->size; rank++)
        add_rank(&builder, rank);
    add_apps(&builder);
    add_hosts(&builder);
    if (!builder.large)
        add_maps(&builder);
    if (folder)
        add_own_host(&builder, folder);
    return builder.infos;
}

char *job_info_host_names(struct arena *arena, const Layout *layout)
{
    char *names = NULL;
    for (size_t i = 0; i < layout->n_hosts; i++)
        text_append(&names, "%s%s", i ? "," : "", layout_host_name(arena, layout, i));
    return text_keep(arena, names);
}

char *rank_folder(struct arena *arena, const char *job_folder, uint32_t rank)
{
    return arena_printf(arena, "%s/%u", job_folder, rank);
}
