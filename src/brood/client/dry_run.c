#include "client/dry_run.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "client/core_picture.h"
#include "client/dry_run_slurm.h"
#include "client/gpu_picture.h"
#include "client/session.h"
#include "client/table.h"
#include "formats/host_name.h"
#include "formats/hostlist.h"
#include "formats/mapping.h"
#include "model/layout.h"
#include "model/placement.h"
#include "topology/shape.h"

/* Past these, the picture is cut short. */
enum {
    MOST_HOST_ROWS = 128,
    MOST_PROGRAM_ROWS = 32,
    MOST_ROUNDS = 8,
    MOST_PICTURES = 8,
    MOST_RANKS_IN_A_PICTURE = 2048,
    LONGEST_BAR = 16,
};

struct drawing {
    FILE *out;
    struct arena arena;
    const JobSpec *spec;
    Layout *layout;
    struct host_resources *hosts; /* in the layout, a daemon's number is its index here */
    size_t n_hosts;
    const char *assumption; /* about the hosts' GPUs, or NULL */
};

static char *range_text(struct arena *arena, uint32_t first, uint32_t count)
{
    return count == 1 ? arena_printf(arena, "%u", first)
                      : arena_printf(arena, "%u-%u", first, first + count - 1);
}

static void draw_table(const struct drawing *drawing, struct table *table)
{
    fputc('\n', drawing->out);
    table_print(table, drawing->out);
}

/* Adds what a block from rank `start` gives to one of its hosts, as in 0-1,8-9,...,80-81. */
static void append_rounds(struct arena *arena, char **text, const Block *block, uint32_t start)
{
    for (uint32_t round = 0; round < block->repeat; round++) {
        if (round == 2 && block->repeat > MOST_ROUNDS) {
            text_append(text, ",...");
            round = block->repeat - 1;
        }
        uint32_t first = start + round * block->hosts * block->ranks_each;
        text_append(text, "%s%s", *text ? "," : "", range_text(arena, first, block->ranks_each));
    }
}

static const struct host_resources *host_at(const struct drawing *drawing, uint32_t index)
{
    return &drawing->hosts[layout_daemon(drawing->layout, index)];
}

static const char *ranks_text(struct drawing *drawing, uint32_t host)
{
    char *text = NULL;
    uint32_t start = 0;
    for (size_t i = 0; i < drawing->layout->n_blocks; i++) {
        const Block *block = drawing->layout->blocks[i];
        if (host >= block->first_host && host < block->first_host + block->hosts)
            append_rounds(&drawing->arena, &text, block,
                          start + (host - block->first_host) * block->ranks_each);
        start += block->repeat * block->hosts * block->ranks_each;
    }
    return text_keep(&drawing->arena, text);
}

/* As in "##.. 2 of 4", with + for oversubscribed slots. */
static const char *slots_text(struct arena *arena, uint32_t taken, uint32_t slots)
{
    char bar[LONGEST_BAR + 1] = "";
    uint32_t total = MAX(taken, slots), length = MIN(total, LONGEST_BAR);
    for (uint32_t i = 0; i < length; i++) {
        uint64_t slot = (uint64_t)i * total / length;
        bar[i] = slot >= slots ? '+' : slot < taken ? '#' : '.';
    }
    return arena_printf(arena, "[%s] %u of %u", bar, taken, slots);
}

static void draw_hosts(struct drawing *drawing)
{
    struct table table = {.columns = 4};
    TABLE_ADD_EACH(&table, "HOST", "CORES", "SLOTS", "RANKS");
    for (uint32_t i = 0; i < drawing->layout->n_hosts; i++) {
        const struct host_resources *resources = host_at(drawing, i);
        TABLE_ADD_EACH(
            &table, resources->name, arena_printf(&drawing->arena, "%u", resources->shape->cores),
            slots_text(&drawing->arena, layout_slots(drawing->layout, i), resources->slots),
            ranks_text(drawing, i));
    }
    draw_table(drawing, &table);
}

/* For many hosts: a row for each stretch of ranks that follows one rule. */
static void draw_blocks(struct drawing *drawing)
{
    struct arena *arena = &drawing->arena;
    struct table table = {.columns = 3};
    TABLE_ADD_EACH(&table, "RANKS", "IN TURN", "HOSTS");
    const char **names = layout_host_names(arena, drawing->layout);
    uint32_t start = 0;
    for (size_t i = 0; i < drawing->layout->n_blocks; i++) {
        const Block *block = drawing->layout->blocks[i];
        uint32_t count = block->repeat * block->hosts * block->ranks_each;
        const char *again =
            block->repeat > 1 ? arena_printf(arena, ", %u times", block->repeat) : "";
        TABLE_ADD_EACH(&table, range_text(arena, start, count),
                       arena_printf(arena, "%u to each host%s", block->ranks_each, again),
                       hostlist_compress(arena, names + block->first_host, block->hosts));
        start += count;
    }
    draw_table(drawing, &table);
}

static void draw_programs(struct drawing *drawing)
{
    struct arena *arena = &drawing->arena;
    const Layout *layout = drawing->layout;
    struct table table = {.columns = 2};
    TABLE_ADD_EACH(&table, "RANKS", "PROGRAM");
    for (size_t i = 0; i < MIN(layout->n_spans, MOST_PROGRAM_ROWS); i++) {
        const AppSpan *span = layout->spans[i];
        const App *app = drawing->spec->apps[span->app];
        TABLE_ADD_EACH(&table, range_text(arena, span->first, span->count),
                       text_shell_join(arena, app->argv, app->n_argv));
    }
    if (layout->n_spans > MOST_PROGRAM_ROWS) {
        uint32_t first = layout->spans[MOST_PROGRAM_ROWS]->first;
        TABLE_ADD_EACH(&table, range_text(arena, first, layout->size - first),
                       arena_printf(arena, "(%zu more)", layout->n_spans - MOST_PROGRAM_ROWS));
    }
    draw_table(drawing, &table);
}

static bool is_like_this_host(const Shape *shape)
{
    const Shape *own = shape_of_this_host();
    return shape->threads == own->threads && shape->cores == own->cores &&
           shape->numas == own->numas && shape->packages == own->packages;
}

static struct local_ranks ranks_on(struct drawing *drawing, uint32_t index)
{
    const struct host_resources *host = host_at(drawing, index);
    const Mapping *mapping = drawing->spec->mapping;
    const Gpus *gpus = host->gpus.found;
    if (!gpus && gpu_amount_devices(mapping))
        gpus = is_like_this_host(host->shape)
                   ? host_gpus(host->gpus.declared)
                   : host_gpus_describe(&drawing->arena, (struct gpu_hardware){0},
                                        host->gpus.declared);
    return local_ranks_of(&drawing->arena, mapping, drawing->layout, index, gpus);
}

static void draw_gpus(struct drawing *drawing)
{
    const Layout *layout = drawing->layout;
    for (uint32_t i = 0; i < MIN(layout->n_hosts, MOST_PICTURES); i++) {
        struct local_ranks ranks = ranks_on(drawing, i);
        bool has_table =
            local_ranks_have_placed_gpus(&ranks) && is_like_this_host(host_at(drawing, i)->shape);
        fprintf(drawing->out, "\n%s: %zu GPU%s\n", host_at(drawing, i)->name, ranks.gpus->n_devices,
                text_plural(ranks.gpus->n_devices));
        gpu_picture_draw(drawing->out, &ranks,
                         has_table ? cpu_table_of_this_host(&(struct error){0}) : NULL);
    }
    if (layout->n_hosts > MOST_PICTURES)
        fprintf(drawing->out, "\nRanks get GPUs in the same way on %u more host%s.\n",
                layout->n_hosts - MOST_PICTURES, text_plural(layout->n_hosts - MOST_PICTURES));
    if (drawing->assumption)
        fprintf(drawing->out, "\nWithout a DVM, %s.\n", drawing->assumption);
}

static bool draw_cores(struct drawing *drawing, uint32_t index, const struct local_ranks *ranks,
                       Level level, struct error *error)
{
    fprintf(drawing->out, "\n%s: bound by %s\n", host_at(drawing, index)->name,
            mapping_level_name(level));
    if (!is_like_this_host(host_at(drawing, index)->shape) ||
        ranks->count > MOST_RANKS_IN_A_PICTURE)
        return true;
    const struct cpu_table *table = cpu_table_of_this_host(error);
    if (!table)
        return false;
    uint32_t *load = ARENA_ARRAY(&drawing->arena, uint32_t, table->count);
    const struct rank_cpus *cpus = cpu_choose(&drawing->arena, table, ranks, load, error);
    if (!cpus)
        return false;
    core_picture_draw(drawing->out, table, level, cpus, ranks->numbers, ranks->count);
    return true;
}

static bool draw_bindings(struct drawing *drawing, struct error *error)
{
    const Layout *layout = drawing->layout;
    size_t bound = 0;
    for (uint32_t i = 0; i < layout->n_hosts; i++) {
        struct local_ranks ranks = ranks_on(drawing, i);
        Level level = cpu_binding_level(&ranks, host_at(drawing, i)->shape);
        if (level != LEVEL__NONE && ++bound <= MOST_PICTURES &&
            !draw_cores(drawing, i, &ranks, level, error))
            return false;
    }
    if (bound > MOST_PICTURES)
        fprintf(drawing->out, "\nRanks are bound in the same way on %zu more host%s.\n",
                bound - MOST_PICTURES, text_plural(bound - MOST_PICTURES));
    if (bound < layout->n_hosts)
        fprintf(drawing->out, "\n%s are not bound to cores.\n",
                bound ? "The ranks of the other hosts" : "Ranks");
    return true;
}

static bool draw(struct drawing *drawing, struct error *error)
{
    const Layout *layout = drawing->layout;
    fprintf(drawing->out, "%u rank%s on %u host%s\n", layout->size, text_plural(layout->size),
            layout->n_hosts, text_plural(layout->n_hosts));
    if (layout->n_hosts <= MOST_HOST_ROWS)
        draw_hosts(drawing);
    else
        draw_blocks(drawing);
    draw_programs(drawing);
    if (gpu_amount_devices(drawing->spec->mapping))
        draw_gpus(drawing);
    return draw_bindings(drawing, error);
}

/* The picture is of an idle DVM. */
static void add_host(struct drawing *drawing, struct host_resources host)
{
    host.daemon = (uint32_t)drawing->n_hosts;
    host.free = host.slots;
    PB_APPEND(&drawing->arena, drawing, hosts, host);
}

static bool ask_for_hosts(struct drawing *drawing, struct error *error)
{
    const Envelope *reply = session_call(HEAD, PB(list_hosts), error);
    for (size_t i = 0; reply && i < reply->host_list->n_hosts; i++) {
        const HostInfo *host = reply->host_list->hosts[i];
        if (text_equal(host->state, "up"))
            add_host(drawing, (struct host_resources){
                                  .name = host->name,
                                  .slots = host->slots,
                                  .shape = host->shape,
                                  .local = host_name_is_local(host->name),
                                  .max_slots = host->max_slots,
                                  .cpus_per_slot = host->cpus_per_slot,
                                  .gpus = gpu_pool_of(host->declared_gpus, host->shape)});
    }
    return reply;
}

static void assume_hosts(struct drawing *drawing, const DvmSpec *dvm)
{
    Shape *shape = ARENA_ARRAY(&drawing->arena, Shape, 1);
    *shape = shape_in_full(gpu_amount_devices(drawing->spec->mapping) > 0);
    for (size_t i = 0; i < dvm->n_hosts; i++) {
        const HostSlots *host = dvm->hosts[i];
        add_host(drawing, (struct host_resources){
                              .name = host->name,
                              .slots = placement_host_slots(host, shape, dvm->hwthreads_as_slots),
                              .shape = shape,
                              .local = dvm->simulated ? i == 0 : host_name_is_local(host->name),
                              .max_slots = host->max_slots,
                              .cpus_per_slot = host->cpus_per_slot,
                              .gpus = gpu_pool_of(host->gpus, shape),
                          });
    }
}

static void assume_gpus(struct drawing *drawing, const DvmSpec *dvm)
{
    if (!gpu_amount_devices(drawing->spec->mapping))
        return;
    drawing->assumption =
        dry_run_assume_slurms_gpus(&drawing->arena, dvm, drawing->spec->mapping, drawing->hosts);
    for (size_t i = 0; !drawing->assumption && i < drawing->n_hosts; i++)
        if (!drawing->hosts[i].local)
            drawing->assumption = "a dry run takes each host to be like this one";
}

bool dry_run_draw(FILE *out, const JobSpec *spec, const DvmSpec *new_dvm, struct error *error)
{
    struct drawing drawing = {.out = out, .spec = spec};
    if (new_dvm) {
        assume_hosts(&drawing, new_dvm);
        assume_gpus(&drawing, new_dvm);
    } else if (!ask_for_hosts(&drawing, error)) {
        return false;
    }
    enum place_result result =
        place_job(&drawing.arena, spec, drawing.hosts, drawing.n_hosts,
                  new_dvm ? PLACE_NOW : PLACE_QUEUED, &drawing.layout, error);
    bool drawn = result == PLACED && draw(&drawing, error);
    if (result != PLACED && drawing.assumption) {
        size_t length = strlen(error->text);
        snprintf(error->text + length, sizeof error->text - length, "; without a DVM, %s",
                 drawing.assumption);
    }
    arena_clear(&drawing.arena);
    return drawn;
}
