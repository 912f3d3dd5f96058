/* A client of Slurm's libpmi2. Its argument names what it does between init and finalize. */
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static int spawned, size, rank, app;
static char job[256], value[PMI2_MAX_VALLEN];

static void check(int status, const char *call)
{
    if (status != PMI2_SUCCESS) {
        fprintf(stderr, "%s has failed\n", call);
        exit(2);
    }
}

static char *numbered(const char *stem, int number)
{
    char *text;
    return asprintf(&text, "%s%d", stem, number) < 0 ? NULL : text;
}

static void exchange_keys(void)
{
    int length, found;
    CHECK(PMI2_KVS_Put(numbered("key", rank), numbered(";a=b;;", rank)));
    CHECK(PMI2_KVS_Fence());
    CHECK(PMI2_KVS_Get(job, PMI2_ID_NULL, numbered("key", (rank + 1) % size), value, sizeof value,
                       &length));
    printf("rank=%d size=%d app=%d spawned=%d next=%s", rank, size, app, spawned, value);
    printf(" missing=%d",
           PMI2_KVS_Get(NULL, 0, "none", value, sizeof value, &length) != PMI2_SUCCESS);
    CHECK(PMI2_Info_GetJobAttr("PMI_process_mapping", value, sizeof value, &found));
    printf(" mapping=%s", found ? value : "none");
    CHECK(PMI2_Info_GetJobAttr("universeSize", value, sizeof value, &found));
    printf(" universe=%s\n", found ? value : "none");
}

static void share_node_attribute(void)
{
    int found;
    const char *local_rank = getenv("BROOD_LOCAL_RANK");
    if (local_rank && !strcmp(local_rank, "0")) {
        usleep(50000);
        CHECK(PMI2_Info_PutNodeAttr("leader", numbered("", rank)));
    }
    CHECK(PMI2_Info_GetNodeAttr("leader", value, sizeof value, &found, 1));
    printf("rank=%d leader=%s", rank, value);
    CHECK(PMI2_Info_GetNodeAttr("none", value, sizeof value, &found, 0));
    printf(" found=%d\n", found);
}

static void pass_round_ring(void)
{
    char left[64], right[64];
    int place, places;
    CHECK(PMIX_Ring("stale", &place, &places, left, right, sizeof left));
    CHECK(PMIX_Ring(numbered("", rank), &place, &places, left, right, sizeof left));
    printf("rank=%d place=%d left=%s right=%s\n", rank, place, left, right);
}

static void use_names(void)
{
    if (rank == 0)
        CHECK(PMI2_Nameserv_publish("a service", NULL, "port;1"));
    CHECK(PMI2_KVS_Fence());
    CHECK(PMI2_Nameserv_lookup("a service", NULL, value, sizeof value));
    CHECK(PMI2_KVS_Fence());
    if (rank == 0)
        CHECK(PMI2_Nameserv_unpublish("a service", NULL));
    CHECK(PMI2_KVS_Fence());
    printf("rank=%d port=%s", rank, value);
    printf(" gone=%d\n", PMI2_Nameserv_lookup("a service", NULL, value, sizeof value) != 0);
}

static void spawn_two_programs(const char *program)
{
    const char *commands[] = {program, program}, *arguments[] = {"keys"};
    const char **argvs[] = {arguments, arguments};
    int argcs[] = {1, 1}, counts[] = {1, 2}, errors[3];
    CHECK(PMI2_Job_Spawn(2, commands, argcs, argvs, counts, NULL, NULL, 0, NULL, value,
                         sizeof value, errors));
    CHECK(PMI2_Job_Connect(value, NULL));
    CHECK(PMI2_Job_Disconnect(value));
}

int main(int argc, char **argv)
{
    CHECK(PMI2_Init(&spawned, &size, &rank, &app));
    CHECK(PMI2_Job_GetId(job, sizeof job));
    if (!strcmp(argv[1], "keys"))
        exchange_keys();
    else if (!strcmp(argv[1], "node"))
        share_node_attribute();
    else if (!strcmp(argv[1], "ring"))
        pass_round_ring();
    else if (!strcmp(argv[1], "names"))
        use_names();
    else if (!strcmp(argv[1], "spawn"))
        spawn_two_programs(argv[0]);
    else if (rank == 1)
        PMI2_Abort(1, "no; more");
    else
        PMI2_KVS_Fence();
    CHECK(PMI2_Finalize());
    return 0;
}
