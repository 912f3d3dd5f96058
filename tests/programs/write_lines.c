/* write_lines COUNT LENGTH writes lines of LENGTH bytes through stdio. Each is "JOB.RANK NUMBER ",
 * filled up with the rank's own letter, so that a reader sees any loss, mixing or change of order.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    const char *job = getenv("BROOD_JOB"), *rank = getenv("BROOD_RANK");
    if (argc != 3 || !job || !rank)
        return 2;
    long count = strtol(argv[1], NULL, 10), length = strtol(argv[2], NULL, 10);
    char *filling = malloc((size_t)length);
    memset(filling, 'a' + (int)(strtol(rank, NULL, 10) % 26), (size_t)length);
    for (long number = 0; number < count; number++) {
        int start = printf("%s.%s %ld ", job, rank, number);
        fwrite(filling, 1, (size_t)(length - start - 1), stdout);
        putchar('\n');
    }
    free(filling);
    return 0;
}
