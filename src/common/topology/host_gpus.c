#include "topology/host_gpus.h"

#include <pthread.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/gpu_amount.h"

enum {
    MOST_TILES = 2 /* of one of Intel's cards */
};

static char *const variable_of[VENDORS] = {CUDA_DEVICES, ROCR_DEVICES, ZE_DEVICES};

/* With these, a runtime numbers whole cards in the order of the bus. By default, CUDA puts the
 * fastest first, and Level Zero counts tiles. */
static const struct {
    enum gpu_vendor vendor;
    const char *name, *value;
} orders[] = {{VENDOR_NVIDIA, "CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
              {VENDOR_INTEL, "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"},
              {VENDOR_INTEL, ZE_HIERARCHY, "COMPOSITE"}};

struct choice {
    enum gpu_vendor vendor;
    struct gpu_list list;
    bool inherited; /* so its numbers mean what they do without `orders` */
};

static struct gpu_hardware of_vendor(struct arena *arena, struct gpu_hardware all,
                                     enum gpu_vendor vendor)
{
    struct gpu_hardware some = {0};
    for (size_t i = 0; i < all.n_devices; i++)
        if (all.devices[i].vendor == vendor)
            PB_APPEND(arena, &some, devices, all.devices[i]);
    return some;
}

/* Beside a card for computing, a host may have a lesser one of another make. */
static enum gpu_vendor main_vendor(struct gpu_hardware hardware)
{
    for (enum gpu_vendor vendor = 0; vendor < VENDORS; vendor++)
        for (size_t i = 0; i < hardware.n_devices; i++)
            if (hardware.devices[i].vendor == vendor)
                return vendor;
    return VENDOR_NVIDIA;
}

/* HIP chooses by place among the devices that ROCR_VISIBLE_DEVICES leaves. */
static struct gpu_list pick(struct arena *arena, struct gpu_list from, struct gpu_list places)
{
    struct gpu_list picked = {0};
    uint32_t place;
    for (size_t i = 0; i < places.n_names; i++) {
        if (!text_to_number(places.names[i], MAX_GPUS, &place))
            gpu_list_add(arena, &picked, places.names[i]);
        else if (place < from.n_names)
            gpu_list_add(arena, &picked, from.names[place]);
    }
    return picked;
}

/* Returns whether a variable of that vendor is set. */
static bool read_variables(struct arena *arena, struct gpu_hardware hardware,
                           enum gpu_vendor vendor, struct choice *choice)
{
    const char *own = getenv(variable_of[vendor]), *hip = NULL;
    if (vendor == VENDOR_AMD)
        hip = getenv(HIP_DEVICES) || main_vendor(hardware) != VENDOR_AMD ? getenv(HIP_DEVICES)
                                                                         : getenv(CUDA_DEVICES);
    *choice = (struct choice){vendor, gpu_list_parse(arena, own ? own : hip ? hip : ""), true};
    /* Slurm gives every variable the same list. */
    if (own && text_given(hip) && !text_equal(own, hip))
        choice->list = pick(arena, choice->list, gpu_list_parse(arena, hip));
    return own || hip;
}

static bool choose_by_variables(struct arena *arena, struct gpu_hardware hardware,
                                struct choice *choice)
{
    if (hardware.n_devices && read_variables(arena, hardware, main_vendor(hardware), choice))
        return true;
    for (enum gpu_vendor vendor = 0; vendor < VENDORS; vendor++)
        if (read_variables(arena, hardware, vendor, choice) && choice->list.n_names)
            return true;
    /* Without hardware to tell whose they are, an empty list of either vendor hides them all. */
    return !hardware.n_devices && (read_variables(arena, hardware, VENDOR_NVIDIA, choice) ||
                                   read_variables(arena, hardware, VENDOR_AMD, choice));
}

/* `rest` is what follows the number in a device's name. */
static bool may_be_tile(struct choice choice, const char *rest)
{
    const char *hierarchy = getenv(ZE_HIERARCHY);
    return choice.vendor == VENDOR_INTEL && choice.inherited && !*rest &&
           !(hierarchy && text_equal(hierarchy, "COMPOSITE"));
}

static bool is_past(size_t found, struct choice choice, const char *name)
{
    uint32_t number;
    return text_take_number(&name, INT32_MAX, &number) &&
           number >= found * (may_be_tile(choice, name) ? MOST_TILES : 1);
}

/* Level Zero passes over a number that no device has, and for the others the list ends there. */
static void keep_to_hardware(struct arena *arena, struct gpu_hardware hardware,
                             struct choice *choice)
{
    size_t found = of_vendor(arena, hardware, choice->vendor).n_devices;
    bool some_hidden = hardware.some_hidden[choice->vendor];
    if (!found && !some_hidden)
        return;
    struct gpu_list kept = {0};
    for (size_t i = 0; i < choice->list.n_names; i++) {
        if (!is_past(found, *choice, choice->list.names[i]))
            gpu_list_add(arena, &kept, choice->list.names[i]);
        else if (choice->vendor != VENDOR_INTEL)
            break;
    }
    /* The list has the whole host's numbers for the devices that a cgroup leaves and renumbers. */
    if (some_hidden && kept.n_names < found && choice->list.n_names == found)
        *choice = (struct choice){choice->vendor, gpu_list_numbered(arena, found)};
    else
        choice->list = kept;
}

/* NULL if the name does not tell. A UUID may be cut short, and the older MIG names hold one. */
static const struct gpu_device *device_named(struct gpu_hardware hardware, struct choice choice,
                                             const char *name)
{
    uint32_t number;
    if (text_take_number(&name, MAX_GPUS, &number))
        return number < hardware.n_devices && !may_be_tile(choice, name) ? &hardware.devices[number]
                                                                         : NULL;
    const char *uuid = strstr(name, "GPU-");
    for (size_t i = 0; uuid && i < hardware.n_devices; i++)
        if (strncasecmp(hardware.devices[i].uuid, uuid, strcspn(uuid, "/")) == 0)
            return &hardware.devices[i];
    return NULL;
}

/* NVIDIA's driver shows question marks for a device that it has not yet started. */
static bool has_all_uuids(struct gpu_hardware hardware)
{
    for (size_t i = 0; i < hardware.n_devices; i++)
        if (!text_starts_with(hardware.devices[i].uuid, "GPU-") ||
            strchr(hardware.devices[i].uuid, '?'))
            return false;
    return hardware.n_devices > 0;
}

/* CUDA's list also ends at a UUID that no device has, such as one of another host. */
static void end_at_unknown_uuid(struct arena *arena, struct gpu_hardware hardware,
                                struct choice *choice)
{
    hardware = of_vendor(arena, hardware, VENDOR_NVIDIA);
    if (choice->vendor != VENDOR_NVIDIA || !has_all_uuids(hardware))
        return;
    for (size_t i = 0; i < choice->list.n_names; i++)
        if (text_starts_with(choice->list.names[i], "GPU-") &&
            !device_named(hardware, *choice, choice->list.names[i]))
            choice->list.n_names = i;
}

static bool in_slurm_job;

void host_gpus_keep_to_slurm_job(void)
{
    in_slurm_job = true;
}

/* For a daemon that ssh has started, or a Slurm that is told to set no vendor's variable. Its own
 * has the numbers of the whole host, which no longer hold where a cgroup hides the other devices.
 */
static void keep_to_slurm_job(struct arena *arena, struct gpu_hardware hardware,
                              struct choice *choice)
{
    const char *given = getenv(getenv("SLURM_STEP_ID") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS");
    struct gpu_list own = gpu_list_parse(arena, given ? given : "");
    if (own.n_names != choice->list.n_names && (given || !hardware.some_hidden[choice->vendor]))
        choice->list = own;
}

static struct choice choose(struct arena *arena, struct gpu_hardware hardware, Gpus *gpus)
{
    struct choice choice;
    if (choose_by_variables(arena, hardware, &choice)) {
        gpus->remark = arena_printf(arena, "$%s names none%s", variable_of[choice.vendor],
                                    choice.list.n_names ? " that the daemon can use" : "");
        keep_to_hardware(arena, hardware, &choice);
        end_at_unknown_uuid(arena, hardware, &choice);
        return choice;
    }
    choice = (struct choice){main_vendor(hardware)};
    choice.list = gpu_list_numbered(arena, of_vendor(arena, hardware, choice.vendor).n_devices);
    gpus->remark = "gpus=N in a host file declares those that brood does not find";
    if (in_slurm_job || text_given(getenv("SLURM_JOB_ID"))) {
        keep_to_slurm_job(arena, hardware, &choice);
        keep_to_hardware(arena, hardware, &choice);
        gpus->remark = "in a Slurm allocation, only the GPUs that Slurm gives to the daemon count";
    }
    return choice;
}

static ThreadRange *range_of(struct arena *arena, struct threads threads)
{
    return PB_IN(arena, thread_range, .first = threads.first, .count = threads.count);
}

static Gpu *describe_device(struct arena *arena, char *name, const struct gpu_device *device)
{
    Gpu *gpu = PB_IN(arena, gpu, .name = name);
    if (!device || !device->near.count)
        return gpu;
    gpu->near = range_of(arena, device->near);
    gpu->package = range_of(arena, device->package);
    for (char *rest = arena_strdup(arena, device->cards), *card;
         (card = strtok_r(rest, ",", &rest));)
        PB_APPEND(arena, gpu, cards, card);
    return gpu;
}

/* Whether AMD's runtime would choose again among a rank's devices by this variable. Devices that
 * are NVIDIA's only for want of hardware may be AMD's, for which CUDA's variable alone works too.
 */
static bool would_choose_again(const char *name, enum gpu_vendor vendor, bool has_hardware,
                               bool has_same_list)
{
    bool is_hips = text_equal(name, HIP_DEVICES) || text_equal(name, ORDINAL_DEVICES);
    if (vendor == VENDOR_AMD)
        return is_hips || text_equal(name, CUDA_DEVICES);
    return vendor == VENDOR_NVIDIA && !has_hardware && has_same_list &&
           (is_hips || text_equal(name, ROCR_DEVICES));
}

/* Any other variable that came with the same list goes on having it, as under srun. */
static void add_variables(struct arena *arena, Gpus *gpus, enum gpu_vendor vendor,
                          bool has_hardware)
{
    const char *own = getenv(variable_of[vendor]);
    PB_APPEND(arena, gpus, variables, variable_of[vendor]);
    for (char *const *other = gpu_variables; *other; other++) {
        const char *value = getenv(*other);
        bool has_same_list = own && value && text_equal(own, value);
        if (would_choose_again(*other, vendor, has_hardware, has_same_list))
            PB_APPEND(arena, gpus, changes, *other);
        else if (has_same_list && !text_equal(*other, variable_of[vendor]))
            PB_APPEND(arena, gpus, variables, *other);
    }
}

static void add_order(struct arena *arena, Gpus *gpus, struct choice choice, bool has_hardware)
{
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        const char *value = getenv(orders[i].name);
        /* Another order still gives out every card, but another hierarchy would not. */
        if (has_hardware && !choice.inherited &&
            (!value || text_equal(orders[i].name, ZE_HIERARCHY)))
            value = orders[i].value;
        if (value && orders[i].vendor == choice.vendor)
            PB_APPEND(arena, gpus, changes, arena_printf(arena, "%s=%s", orders[i].name, value));
    }
}

Gpus *host_gpus_describe(struct arena *arena, struct gpu_hardware hardware, int32_t declared)
{
    Gpus *gpus = PB_NEW(arena, gpus);
    struct choice choice = declared
                               ? (struct choice){main_vendor(hardware),
                                                 gpu_list_numbered(arena, (size_t)MAX(declared, 0))}
                               : choose(arena, hardware, gpus);
    if (!choice.list.n_names)
        return gpus;
    gpus->remark = "";
    hardware = of_vendor(arena, hardware, choice.vendor);
    for (size_t i = 0; i < choice.list.n_names; i++) {
        char *name = choice.list.names[i];
        PB_APPEND(arena, gpus, devices,
                  describe_device(arena, name, device_named(hardware, choice, name)));
    }
    add_variables(arena, gpus, choice.vendor, hardware.n_devices > 0);
    add_order(arena, gpus, choice, hardware.n_devices > 0);
    return gpus;
}

const Gpus *host_gpus(int32_t declared)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct arena arena;
    static struct gpu_hardware hardware;
    static struct error failure;
    static bool has_looked;
    static Gpus *known[MAX_GPUS - NO_GPUS + 1];
    Gpus **gpus = &known[MIN(MAX(declared, NO_GPUS), MAX_GPUS) - NO_GPUS];
    pthread_mutex_lock(&lock);
    if (!has_looked)
        gpu_hardware_find(&arena, &hardware, &failure);
    has_looked = true;
    if (!*gpus) {
        *gpus = host_gpus_describe(&arena, hardware, declared);
        if (failure.status && !(*gpus)->n_devices)
            (*gpus)->remark = failure.text;
    }
    pthread_mutex_unlock(&lock);
    return *gpus;
}

char *rank_gpus_names(struct arena *arena, struct rank_gpus held)
{
    struct gpu_list list = {0};
    for (uint32_t i = 0; i < held.count; i++)
        PB_APPEND(arena, &list, names, held.gpus->devices[held.indexes[i]]->name);
    return gpu_list_format(arena, list);
}

char *rank_gpus_cards(struct arena *arena, struct rank_gpus held)
{
    struct gpu_list list = {0};
    for (uint32_t i = 0; i < held.count; i++) {
        const Gpu *gpu = held.gpus->devices[held.indexes[i]];
        for (size_t card = 0; card < gpu->n_cards; card++)
            gpu_list_add(arena, &list, gpu->cards[card]);
    }
    return gpu_list_format(arena, list);
}
