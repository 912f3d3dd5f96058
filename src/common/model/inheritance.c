#include "model/inheritance.h"

uint32_t inherited_channels(uint32_t wanted, uint32_t of_parent, const Forwarding *request,
                            bool no_inherit)
{
    uint32_t data = of_parent & DATA_CHANNELS;
    if (request->named)
        data = data ? request->channels & wanted & DATA_CHANNELS : 0;
    else if (no_inherit || request->no_inherit)
        data = 0;
    /* A silent child's failure sets the family's status, so the reason must still be told. */
    return data | (of_parent & ~(uint32_t)DATA_CHANNELS);
}
