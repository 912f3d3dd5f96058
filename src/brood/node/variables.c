#include "node/variables.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

/* Most names differ within a few letters, sooner than strncmp() pays off. */
static bool has_name(const char *entry, const char *name)
{
    for (; *entry == *name && *name && *name != '='; name++)
        entry++;
    return *entry == '=' && (!*name || *name == '=');
}

static size_t bit_of(const struct env *env, const char *name)
{
    return stbds_hash_bytes((char *)name, (size_t)(strchrnul(name, '=') - name), 0) %
           (sizeof env->name_bits * CHAR_BIT);
}

void env_add(struct env *env, char *entry)
{
    setbit(env->name_bits, bit_of(env, entry));
    arrput(env->entries, entry);
}

void env_clear(struct env *env)
{
    arena_clear(&env->arena);
    arrfree(env->entries);
    memset(env->name_bits, 0, sizeof env->name_bits);
}

ptrdiff_t env_find(const struct env *env, const char *name)
{
    if (isclr(env->name_bits, bit_of(env, name)))
        return -1;
    FOR_EACH (entry, env->entries)
        if (has_name(*entry, name))
            return entry - env->entries;
    return -1;
}

void env_apply(struct env *env, char *change)
{
    ptrdiff_t index = env_find(env, change);
    if (env->entries && index >= 0)
        arrdel(env->entries, index);
    if (strchr(change, '='))
        env_add(env, change);
}

const char *env_get(const struct env *env, const char *name)
{
    ptrdiff_t index = env_find(env, name);
    return index < 0 ? NULL : env->entries[index] + strlen(name) + 1;
}

bool env_has_mca_parameter(const struct env *env, const char *name)
{
    return env_get(env, name) || survey_has_mca_parameter(env->survey, name + strlen("OMPI_MCA_"));
}

static char *make_entry(struct env *env, const char *name, const char *value)
{
    char *entry = arena_alloc(&env->arena, strlen(name) + strlen(value) + 2);
    stpcpy(stpcpy(stpcpy(entry, name), "="), value);
    return entry;
}

void env_set(struct env *env, const char *name, const char *format, ...)
{
    char *value = XPRINTF_REST(format);
    env_apply(env, make_entry(env, name, value));
    free(value);
}

void env_set_each(struct env *env, uint32_t value, const char *const *names)
{
    char digits[sizeof "4294967295"];
    snprintf(digits, sizeof digits, "%u", value);
    for (; *names; names++)
        env_apply(env, make_entry(env, *names, digits));
}

void env_preset(struct env *env, const char *name, const char *value)
{
    if (!env_get(env, name))
        env_add(env, make_entry(env, name, value));
}
