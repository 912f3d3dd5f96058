#include "cli/doctor_report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/hostlist.h"

static const char *const topics[TOPIC_COUNT] = {
    [TOPIC_LOGIN] = "login",     [TOPIC_BROOD] = "brood",     [TOPIC_DIRECTORY] = "directory",
    [TOPIC_SCRATCH] = "scratch", [TOPIC_LIMITS] = "limits",   [TOPIC_PMIX] = "libpmix",
    [TOPIC_FABRIC] = "hardware", [TOPIC_NETWORK] = "network",
};

static const struct {
    const char *word;
    const char *colour;
} verdicts[] = {
    [FINE] = {"ok", "\033[32m"},
    [WARNING] = {"warning", "\033[33m"},
    [PROBLEM] = {"problem", "\033[1;31m"},
};

static int compare_contents(const struct finding *a, const struct finding *b)
{
    if (a->topic != b->topic)
        return (int)a->topic - (int)b->topic;
    if (a->verdict != b->verdict)
        return (int)a->verdict - (int)b->verdict;
    return strcmp(a->text, b->text);
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    int order = compare_contents(left, right);
    return order ? order : COMPARE(left->host, right->host);
}

static void print_shared(struct arena *arena, const DvmSpec *dvm, const struct finding *same,
                         size_t count)
{
    const char **names = ARENA_ARRAY(arena, const char *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = dvm->hosts[same[i].host]->name;
    bool colour = isatty(STDOUT_FILENO) && !text_given(getenv("NO_COLOR"));
    printf("%s%-8s%s %-10s %s: %s\n", colour ? verdicts[same->verdict].colour : "",
           verdicts[same->verdict].word, colour ? "\033[m" : "", topics[same->topic],
           hostlist_compress(arena, names, count), same->text);
}

int doctor_report(struct arena *arena, const DvmSpec *dvm, struct finding *findings, size_t count)
{
    size_t problems = 0;
    qsort(findings, count, sizeof *findings, compare_findings);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_contents(&findings[first], &findings[end]) == 0)
            end++;
        print_shared(arena, dvm, &findings[first], end - first);
        problems += findings[first].verdict == PROBLEM;
    }
    if (problems)
        printf("\nFound %zu problem%s.\n", problems, text_plural(problems));
    else
        printf("\nFound no problem on %zu host%s.\n", dvm->n_hosts, text_plural(dvm->n_hosts));
    return problems ? STATUS_FAILURE : 0;
}
