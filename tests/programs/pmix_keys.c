/* Prints its resident kB after PMIx_Init, and then what it can learn about its job and about the
 * ranks that its arguments name, as lines of OWN-RANK OWNER KEY VALUE. `all` names every rank, but
 * prints only how many are on each host. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *const KEYS[] = {
    PMIX_JOB_SIZE,     PMIX_UNIV_SIZE,    PMIX_MAX_PROCS,
    PMIX_NUM_NODES,    PMIX_NODE_LIST,    PMIX_JOBID,
    PMIX_NSDIR,        PMIX_TMPDIR,       PMIX_TDIR_RMCLEAN,
    PMIX_JOB_NUM_APPS, PMIX_APPNUM,       PMIX_APP_SIZE,
    PMIX_APPLDR,       PMIX_APP_RANK,     PMIX_HOSTNAME,
    PMIX_NODEID,       PMIX_LOCAL_RANK,   PMIX_NODE_RANK,
    PMIX_LOCAL_SIZE,   PMIX_LOCALLDR,     PMIX_CPUSET,
    PMIX_LOCAL_PEERS,  PMIX_HWLOC_XML_V2, PMIX_LOCALITY_STRING,
    PMIX_SPAWNED,      "OMPI_APP_SIZES",  PMIX_NODE_OVERSUBSCRIBED,
};

static pmix_proc_t self;

static long resident_kb(void)
{
    char line[100] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        exit(1);
    fclose(file);
    return strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
}

static pmix_value_t *get(pmix_rank_t rank, const char *key)
{
    pmix_proc_t owner = self;
    pmix_info_t at_once = {.key = PMIX_IMMEDIATE, .value = {PMIX_BOOL, .data.flag = true}};
    pmix_value_t *value;
    owner.rank = rank;
    return PMIx_Get(&owner, key, &at_once, 1, &value) == PMIX_SUCCESS ? value : NULL;
}

static void print_keys(const char *owner, pmix_rank_t rank)
{
    for (size_t i = 0; i < sizeof KEYS / sizeof *KEYS; i++) {
        const pmix_value_t *value = get(rank, KEYS[i]);
        if (value && value->type == PMIX_STRING)
            printf("%u %s %s %.*s\n", self.rank, owner, KEYS[i],
                   (int)strcspn(value->data.string, "\n") % 1000, value->data.string);
        else if (value)
            printf("%u %s %s %u\n", self.rank, owner, KEYS[i],
                   value->type == PMIX_BOOL     ? value->data.flag
                   : value->type == PMIX_UINT16 ? value->data.uint16
                                                : value->data.uint32);
    }
}

/* The ranks of a host are taken to be in one row. */
static void count_ranks_of_hosts(void)
{
    uint32_t size = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)->data.uint32;
    for (pmix_rank_t first = 0, next = 1; first < size; first = next++) {
        const char *host = get(first, PMIX_HOSTNAME)->data.string;
        while (next < size && strcmp(get(next, PMIX_HOSTNAME)->data.string, host) == 0)
            next++;
        printf("%u all %s %u\n", self.rank, host, next - first);
    }
}

int main(int argc, char **argv)
{
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS)
        return 1;
    printf("%u self resident %ld\n", self.rank, resident_kb());
    print_keys("job", PMIX_RANK_WILDCARD);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "all") == 0)
            count_ranks_of_hosts();
        else
            print_keys(argv[i], (pmix_rank_t)strtoul(argv[i], NULL, 10));
    }
    printf("%u self done\n", self.rank);
    fflush(stdout);
    return PMIx_Finalize(NULL, 0) != PMIX_SUCCESS;
}
