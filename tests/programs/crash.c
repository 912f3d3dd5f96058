/* Dies of SIGSEGV in a second thread, if its rank is its argument. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void *store(void *place)
{
    *(volatile int *)place = 1;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    const char *rank = getenv("BROOD_RANK");
    if (rank && strcmp(rank, argv[1]) == 0 && pthread_create(&thread, NULL, store, NULL) == 0)
        pthread_join(thread, NULL);
    return 0;
}
