/* Runs the command here: for a simulated host, and for the probe of this one. */
#include "tree/agent.h"

static void plan_direct(struct arena *arena, const struct agent_request *request,
                        struct agent_plan *plan)
{
    agent_add_all(plan, request->command);
}

const struct agent agent_same_host = {.plan = plan_direct};
