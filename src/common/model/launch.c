#include "model/launch.h"

Launch *launch_without_environment(struct arena *arena, const Launch *launch)
{
    Launch *copy = arena_copy(arena, launch, sizeof *launch);
    copy->spec = arena_copy(arena, launch->spec, sizeof *launch->spec);
    copy->spec->context = arena_copy(arena, launch->spec->context, sizeof *launch->spec->context);
    copy->spec->context->n_env = 0;
    return copy;
}
