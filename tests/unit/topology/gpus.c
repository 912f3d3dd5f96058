/* Which GPUs count, given the drivers' files and the variables. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/files.h"
#include "topology/host_gpus.h"
#include "topology/near_gpus.h"
#include "unit.h"

static struct arena arena;
static char *root;

static int make_root(void **state)
{
    root = mkdtemp(arena_strdup(&arena, "/tmp/gpus-XXXXXX"));
    return !root;
}

static int remove_root(void **state)
{
    folder_remove(root);
    arena_clear(&arena);
    return 0;
}

static void write_file(const char *name, const char *text)
{
    char *path = arena_printf(&arena, "%s/%s", root, name);
    make_parent_folders(path, 0700);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* Four, on the buses 0x10 to 0x13, each near four threads of its own in a package of eight. */
static struct gpu_hardware on_bus(enum gpu_vendor vendor)
{
    struct gpu_hardware hardware = {0};
    for (uint32_t i = 0; i < 4; i++)
        PB_APPEND(&arena, &hardware, devices,
                  ((struct gpu_device){vendor, 0, (0x10 + i) << 8, {4 * i, 4}, {i / 2 * 8, 8}}));
    return hardware;
}

static const char *usable(enum gpu_vendor vendor)
{
    struct gpu_hardware hardware = gpu_hardware_usable(&arena, on_bus(vendor), root);
    char *text = NULL;
    for (size_t i = 0; i < hardware.n_devices; i++)
        text_append(&text, "[%x %s]", hardware.devices[i].location >> 8, hardware.devices[i].uuid);
    return text_keep(&arena, text);
}

static void nvidias_count_if_the_driver_has_them_and_their_files_are_there(void **state)
{
    assert_string_equal(usable(VENDOR_NVIDIA), "");
    for (unsigned i = 0; i < 3; i++)
        write_file(arena_printf(&arena, "proc/driver/nvidia/gpus/0000:1%u:00.0/information", i),
                   arena_printf(&arena, "Model: \t\t A\nGPU UUID: \t GPU-%u\nDevice Minor: \t %u\n",
                                i, 2 - i));
    /* A host makes the files on first use, and a container that was given none does not. */
    const char *all = "[10 GPU-0][11 GPU-1][12 GPU-2]", *hosts_dev = "udev /dev devtmpfs rw 0 0\n";
    write_file("proc/self/mounts", hosts_dev);
    assert_string_equal(usable(VENDOR_NVIDIA), geteuid() == 0 ? all : "");
    write_file("usr/bin/nvidia-modprobe", "");
    chmod(arena_printf(&arena, "%s/usr/bin/nvidia-modprobe", root), 0700);
    assert_string_equal(usable(VENDOR_NVIDIA), all);
    write_file("proc/self/mounts", arena_printf(&arena, "%stmpfs /dev tmpfs rw 0 0\n", hosts_dev));
    assert_string_equal(usable(VENDOR_NVIDIA), "");
    write_file("proc/self/mounts", hosts_dev);
    write_file("dev/nvidiactl", "");
    write_file("dev/nvidia0", "");
    assert_string_equal(usable(VENDOR_NVIDIA), "[12 GPU-2]");

    /* So a cgroup keeps the job to its own, though ssh has brought no variable. */
    setenv("SLURM_JOB_ID", "1", true);
    struct gpu_hardware left = gpu_hardware_usable(&arena, on_bus(VENDOR_NVIDIA), root);
    assert_int_equal(host_gpus_describe(&arena, left, 0)->n_devices, 1);
    clearenv();
}

static void amds_are_in_the_order_of_the_drivers_nodes(void **state)
{
    /* A processor, two partitions of one card, a card that is hidden, and another. */
    static const unsigned nodes[][2] = {{0, 0}, {1, 0x1200}, {1, 0x1201}, {1, 0x1300}, {1, 0x1000}};
    for (unsigned i = 0; i < COUNT_OF(nodes); i++) {
        write_file(
            arena_printf(&arena, "sys/class/kfd/kfd/topology/nodes/%u/properties", i),
            arena_printf(
                &arena,
                "simd_count %u\nlocation_id %u\ndomain 0\ndrm_render_minor %u\nunique_id %u\n",
                nodes[i][0], nodes[i][1], 127 + i, 9 + i));
        if (i != 3)
            write_file(arena_printf(&arena, "dev/dri/renderD%u", 127 + i), "");
    }
    assert_string_equal(
        usable(VENDOR_AMD),
        "[12 GPU-000000000000000a][12 GPU-000000000000000b][10 GPU-000000000000000d]");
}

static void intels_count_if_their_files_are_there(void **state)
{
    write_file("sys/bus/pci/devices/0000:11:00.0/drm/renderD128/dev", "");
    write_file("sys/bus/pci/devices/0000:13:00.0/drm/renderD129/dev", "");
    write_file("dev/dri/renderD129", "");
    assert_string_equal(usable(VENDOR_INTEL), "[13 ]");
}

/* As in "2@8 3@12; CUDA_VISIBLE_DEVICES; NAME=VALUE", with the first thread that each is near. */
static const char *summary(const Gpus *gpus)
{
    char *text = NULL;
    for (size_t i = 0; i < gpus->n_devices; i++) {
        text_append(&text, "%s%s", i ? " " : "", gpus->devices[i]->name);
        if (gpus->devices[i]->near)
            text_append(&text, "@%u", gpus->devices[i]->near->first);
    }
    for (size_t i = 0; i < gpus->n_variables; i++)
        text_append(&text, "%s%.4s", i ? " " : "; ", gpus->variables[i]);
    for (size_t i = 0; i < gpus->n_changes; i++)
        text_append(&text, "%s%.4s%s", i ? " " : "; ", gpus->changes[i],
                    strchrnul(gpus->changes[i], '='));
    return text_keep(&arena, text);
}

#define CUDA "CUDA_VISIBLE_DEVICES="
#define ROCR "ROCR_VISIBLE_DEVICES="
#define ZE "ZE_AFFINITY_MASK="

static const char *described(struct gpu_hardware hardware, const char *variables, int32_t declared)
{
    for (char *rest = arena_strdup(&arena, variables), *entry;
         (entry = strtok_r(rest, " ", &rest));)
        putenv(entry);
    const char *found = summary(host_gpus_describe(&arena, hardware, declared));
    clearenv();
    return found;
}

static void variables_come_before_the_hardware(void **state)
{
    static const struct {
        enum gpu_vendor vendor;
        const char *variables, *expected;
    } cases[] = {
        {VENDOR_NVIDIA, "", "0@0 1@4 2@8 3@12; CUDA; CUDA=PCI_BUS_ID"},
        {VENDOR_NVIDIA, CUDA, ""},
        {VENDOR_NVIDIA, CUDA "3,9 CUDA_DEVICE_ORDER=FASTEST_FIRST",
         "3@12; CUDA; CUDA=FASTEST_FIRST"},
        /* Slurm sets every vendor's. */
        {VENDOR_NVIDIA, CUDA "2,3 " ROCR "2,3 " ZE "2,3", "2@8 3@12; CUDA ROCR ZE_A"},
        {VENDOR_AMD, CUDA "2,3 " ROCR "2,3", "2@8 3@12; ROCR; CUDA HIP_ GPU_"},
        {VENDOR_AMD, CUDA "1 " ROCR "2,3", "3@12; ROCR; CUDA HIP_ GPU_"},
        {VENDOR_AMD, CUDA "1", "1@4; ROCR; CUDA HIP_ GPU_"},
        /* By default a bare number is a tile, of which a card has one or two. */
        {VENDOR_INTEL, ZE "1,2.1", "1 2.1@8; ZE_A"},
        {VENDOR_INTEL, ZE "1 ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE", "1@4; ZE_A; ZE_F=COMPOSITE"},
        {VENDOR_NVIDIA, "SLURM_JOB_ID=1", ""},
        {VENDOR_NVIDIA, "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_JOB_GPUS=1", ""},
        {VENDOR_NVIDIA, "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_GPUS=1",
         "1@4; CUDA; CUDA=PCI_BUS_ID"},
        /* A cgroup hides the host's other four. */
        {VENDOR_NVIDIA, "SLURM_JOB_ID=1 SLURM_JOB_GPUS=4,5,6,7",
         "0@0 1@4 2@8 3@12; CUDA; CUDA=PCI_BUS_ID"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(described(on_bus(cases[i].vendor), cases[i].variables, 0),
                            cases[i].expected);
}

static void numbers_that_no_device_has_do_not_count(void **state)
{
    struct gpu_hardware four = on_bus(VENDOR_NVIDIA), intel = on_bus(VENDOR_INTEL);
    assert_string_equal(described(four, CUDA "3,4,0", 0), "3@12; CUDA");
    assert_string_equal(described(four, CUDA "4,5,6,7", 0), "");
    assert_string_equal(described(four, "SLURM_JOB_ID=1 SLURM_JOB_GPUS=300", 0), "");
    assert_string_equal(described(intel, ZE "8,7,4.0,3.1", 0), "7 3.1@12; ZE_A");

    struct gpu_hardware two_left = {four.devices + 2, 2, {[VENDOR_NVIDIA] = true}};
    assert_string_equal(described(two_left, CUDA "1,0", 0), "1@12 0@8; CUDA");
    assert_string_equal(described(two_left, CUDA "2,3", 0), "0@8 1@12; CUDA; CUDA=PCI_BUS_ID");
    assert_string_equal(described(two_left, CUDA "3", 0), "");
    two_left.n_devices = 0;
    assert_string_equal(described(two_left, CUDA "0", 0), "");
}

static void nor_do_uuids_unless_the_driver_withholds_one(void **state)
{
    struct gpu_hardware four = on_bus(VENDOR_NVIDIA);
    for (size_t i = 0; i < four.n_devices; i++)
        snprintf(four.devices[i].uuid, sizeof four.devices[i].uuid, "GPU-a%zu-b", i);
    assert_string_equal(described(four, CUDA "GPU-a2,GPU-ff,GPU-a1", 0), "GPU-a2@8; CUDA");
    assert_string_equal(described(four, CUDA "GPU-ff", 0), "");
    assert_string_equal(described(four, CUDA "MIG-ff", 0), "MIG-ff; CUDA");
    strcpy(four.devices[3].uuid, "GPU-????????");
    assert_string_equal(described(four, CUDA "GPU-ff", 0), "GPU-ff; CUDA");
}

static void without_hardware_the_variables_are_believed(void **state)
{
    struct gpu_hardware none = {0};
    assert_string_equal(described(none, CUDA "4,5", 0), "4 5; CUDA");
    assert_string_equal(described(none, "SLURM_JOB_ID=1 SLURM_JOB_GPUS=1", 0), "1; CUDA");
    assert_string_equal(described(none, CUDA " SLURM_JOB_ID=1 SLURM_JOB_GPUS=1", 0), "");
    assert_string_equal(described(none, ROCR " SLURM_JOB_ID=1 SLURM_JOB_GPUS=1", 0), "");
    /* They may be AMD's, so only one variable may choose. */
    const char *from_slurm = CUDA "0,1 " ROCR "0,1 GPU_DEVICE_ORDINAL=0,1";
    assert_string_equal(described(none, from_slurm, 0), "0 1; CUDA; GPU_ ROCR");
    assert_string_equal(described(none, from_slurm, 1), "0; CUDA; GPU_ ROCR");
}

/* On a host of which the job has these threads, each a core. All ranks share the first GPU. */
static const char *bound_near_gpu(const char *threads, uint32_t count)
{
    struct cpu cpus[16];
    for (uint32_t i = 0; i < COUNT_OF(cpus); i++)
        cpus[i] = (struct cpu){.number = i, .thread = i, .core = i};
    struct cpu_table table = {cpus, COUNT_OF(cpus)};
    struct cpu_list own = cpu_list_parse(&arena, &table, threads, KERNEL_THREADS);
    for (table.count = 0; table.count < own.count; table.count++)
        cpus[table.count] = cpus[own.indexes[table.count]];
    struct local_ranks ranks = {PB(mapping, .gpu_shares = 250), count,
                                .gpus = host_gpus_describe(&arena, on_bus(VENDOR_NVIDIA), 0),
                                .gpu_indexes = (uint8_t[4]){0}};
    return cpu_list_format(&arena, &table, near_gpus_choose(&arena, &table, &ranks)->bound,
                           LEVEL__CORE);
}

static void ranks_move_away_from_a_gpu_rather_than_share_a_core(void **state)
{
    assert_string_equal(bound_near_gpu("2-9", 2), "2-3");
    assert_string_equal(bound_near_gpu("2-9", 3), "2-7");
    assert_string_equal(bound_near_gpu("6-9", 3), "6-9");
    assert_string_equal(bound_near_gpu("12", 2), "12");
}

int main(void)
{
    clearenv();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            nvidias_count_if_the_driver_has_them_and_their_files_are_there, make_root, remove_root),
        cmocka_unit_test_setup_teardown(amds_are_in_the_order_of_the_drivers_nodes, make_root,
                                        remove_root),
        cmocka_unit_test_setup_teardown(intels_count_if_their_files_are_there, make_root,
                                        remove_root),
        cmocka_unit_test(variables_come_before_the_hardware),
        cmocka_unit_test(numbers_that_no_device_has_do_not_count),
        cmocka_unit_test(nor_do_uuids_unless_the_driver_withholds_one),
        cmocka_unit_test(without_hardware_the_variables_are_believed),
        cmocka_unit_test(ranks_move_away_from_a_gpu_rather_than_share_a_core)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
