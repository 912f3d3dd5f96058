#include "formats/gpu_list.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "formats/gpu_amount.h"

char *const gpu_variables[] = {CUDA_DEVICES, HIP_DEVICES, ORDINAL_DEVICES,
                               ROCR_DEVICES, ZE_DEVICES,  NULL};

static bool is_device(const char *word)
{
    if (text_starts_with(word, "GPU-") || text_starts_with(word, "MIG-"))
        return strlen(word) > strlen("GPU-");
    uint32_t number;
    return text_take_number(&word, INT32_MAX, &number) &&
           (!*word || (*word == '.' && text_to_number(word + 1, INT32_MAX, &number)));
}

void gpu_list_add(struct arena *arena, struct gpu_list *list, char *name)
{
    for (size_t i = 0; i < list->n_names; i++)
        if (text_equal(list->names[i], name))
            return;
    PB_APPEND(arena, list, names, name);
}

struct gpu_list gpu_list_parse(struct arena *arena, const char *text)
{
    struct gpu_list list = {0};
    for (char *rest = arena_strdup(arena, text); rest && list.n_names < MAX_GPUS;) {
        char *word = strsep(&rest, ",");
        word += strspn(word, " ");
        *strchrnul(word, ' ') = '\0';
        if (!is_device(word))
            break;
        gpu_list_add(arena, &list, word);
    }
    return list;
}

struct gpu_list gpu_list_numbered(struct arena *arena, size_t count)
{
    struct gpu_list list = {0};
    for (size_t i = 0; i < MIN(count, MAX_GPUS); i++)
        PB_APPEND(arena, &list, names, arena_printf(arena, "%zu", i));
    return list;
}

char *gpu_list_format(struct arena *arena, struct gpu_list list)
{
    char *text = NULL;
    for (size_t i = 0; i < list.n_names; i++)
        text_append(&text, "%s%s", i ? "," : "", list.names[i]);
    return text_keep(arena, text);
}
