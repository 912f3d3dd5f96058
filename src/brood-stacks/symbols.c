#include "brood-stacks/symbols.h"

#include <dwarf.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "brood-stacks/demangle.h"

enum {
    /* A damaged stack may lead in a circle. */
    MOST_FRAMES = 4096
};

static struct arena texts;

static const char *source_text(const char *file, uint64_t line)
{
    return file && line ? arena_printf(&texts, "%s:%u", basename(file), (unsigned)line) : NULL;
}

/* In a stripped library, the nearest symbol is often that of another function. */
static const char *symbol_at(Dwfl_Module *module, uint64_t address)
{
    GElf_Off offset;
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    return name && offset < symbol.st_size ? demangle(&texts, name) : NULL;
}

/* clang writes no index of addresses. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static const char *source_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number;
    return line && dwarf_lineno(line, &number) == 0
               ? source_text(dwarf_linesrc(line, NULL, NULL), (uint64_t)number)
               : NULL;
}

static const char *source_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (dwarf_getsrcfiles(unit, &files, NULL) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line))
        return NULL;
    return source_text(dwarf_filesrc(files, file, NULL, NULL), line);
}

static const char *function_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return name ? demangle(&texts, name) : dwarf_diename(function);
}

/* Adds to a growing array the functions below `parent` that hold the address, outermost first.
 * dwarf_getscopes() does not look into Fortran's modules, nor its contained procedures. */
static bool find_functions(Dwarf_Die *parent, uint64_t address, // NOLINT(misc-no-recursion)
                           Dwarf_Die **functions)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (!is_function && tag != DW_TAG_lexical_block && tag != DW_TAG_module &&
            tag != DW_TAG_namespace)
            continue;
        bool holds = dwarf_haspc(&child, address) > 0;
        if (holds && is_function)
            arrput(*functions, child);
        if (find_functions(&child, address, functions) || holds)
            return true;
    }
    return false;
}

/* Adds the inlined functions, and leaves in `frame` the place of the outermost call. */
static void read_debug_information(struct stack_frame **frames, struct stack_frame *frame,
                                   Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Die *functions = NULL;
    find_functions(unit, address, &functions);
    frame->source = source_at(unit, address);
    for (size_t i = arrlenu(functions); i-- > 1;) {
        arrput(*frames,
               ((struct stack_frame){function_name(&functions[i]), frame->object, frame->source}));
        frame->source = source_of_call(unit, &functions[i]);
    }
    /* The symbols of Fortran have underscores added, and that of its program is MAIN__. */
    bool is_scoped = frame->function && strstr(frame->function, "::");
    if (functions && !is_scoped && function_name(functions))
        frame->function = function_name(functions);
    arrfree(functions);
}

static struct stack_frame *look_up(Dwfl *dwfl, uint64_t address)
{
    struct stack_frame *frames = NULL, frame = {.object = "code without a file"};
    Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
    if (module) {
        Dwarf_Addr bias;
        frame.object = basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
        frame.function = symbol_at(module, address);
        Dwarf_Die *unit = object_is_folded(frame.object) ? NULL : unit_at(module, address, &bias);
        if (unit)
            read_debug_information(&frames, &frame, unit, address - bias);
    }
    arrput(frames, frame);
    return frames;
}

const struct stack_frame *symbols_at(Dwfl *dwfl, uint64_t address)
{
    static struct {
        uint64_t key;
        struct stack_frame *value;
    } * known;
    struct stack_frame *frames = hmget(known, address);
    if (!frames) {
        frames = look_up(dwfl, address);
        hmput(known, address, frames);
    }
    return frames;
}

int symbols_add(struct stack_frame **frames, const struct stack_frame *found)
{
    FOR_EACH (one, found)
        arrput(*frames, *one);
    return arrlen(*frames) < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}
