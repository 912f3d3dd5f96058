#include "link/helper.h"

#include <errno.h>

#include "link/reader.h"

const Envelope *helper_await_setup(Envelope__BodyCase kind)
{
    static struct frame *first;
    first = reader_await_first(HELPER_LINK_FD, kind);
    if (!first)
        die("%s is for the daemons of this version of brood to start",
            program_invocation_short_name);
    return first->envelope;
}
