#include "brood-stacks/demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

typedef char *demangler(const char *symbol, char *buffer, size_t *length, int *status);

/* A host that runs C++ has one of these, and brood need not depend on it. */
static demangler *find_demangler(void)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    static demangler *found;
    for (size_t i = 0; !found && i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY);
        found = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
    }
    return found;
}

const char *demangle_shorten(struct arena *arena, const char *name)
{
    static const char anonymous[] = "(anonymous namespace)::", operator[] = "operator";
    const char *start = name;
    char *text = NULL;
    for (int depth = 0; *name; name++) {
        if (text_starts_with(name, anonymous)) {
            name += strlen(anonymous) - 1;
        } else if (!depth && text_starts_with(name, operator)) {
            size_t length = strlen(operator);
            length += text_starts_with(name + length, "()") ? 2 : strcspn(name + length, "(");
            text_append(&text, "%.*s", (int)length, name);
            break;
        } else if (*name == '<' || *name == '(') {
            depth++;
        } else if (*name == '>' || *name == ')') {
            depth--;
        } else if (!depth && *name == ' ' && name > start && name[-1] == ')') {
            name += strcspn(name, ":") - 1; /* const */
        } else if (!depth && *name == ' ') {
            arrfree(text); /* the type that a template returns */
        } else if (!depth) {
            text_append(&text, "%c", *name);
        }
    }
    return text_keep(arena, text);
}

const char *demangle(struct arena *arena, const char *symbol)
{
    /* Without a version, or a suffix such as that of a compiler's specialised copy. */
    char *name = arena_strndup(arena, symbol, strcspn(symbol, ".@"));
    const char *in_module = text_starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (in_module)
        return arena_printf(arena, "%.*s::%s", (int)(in_module - name - 2), name + 2,
                            in_module + strlen("_MOD_"));
    demangler *expand = text_starts_with(name, "_Z") ? find_demangler() : NULL;
    char *full = expand ? expand(name, NULL, NULL, &(int){0}) : NULL;
    const char *shown = full ? demangle_shorten(arena, full) : name;
    free(full);
    return shown;
}
