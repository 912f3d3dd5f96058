#include "brood-stacks/callee.h"

#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)

/* An instruction that ends at `end`, in a distance of four bytes. */
static uint64_t target_of(const char *distance, uint64_t end)
{
    int32_t signed_distance;
    memcpy(&signed_distance, distance, sizeof signed_distance);
    return end + (uint64_t)signed_distance;
}

/* An entry of the PLT jumps through the GOT, after at most endbr64 and a prefix. */
static uint64_t slot_of_entry(int memory, uint64_t entry)
{
    char code[11];
    const char *jump = pread(memory, code, sizeof code, (off_t)entry) == sizeof code
                           ? memmem(code, sizeof code - 4, "\xff\x25", 2)
                           : NULL;
    return jump ? target_of(jump + 2, entry + (uint64_t)(jump + 6 - code)) : 0;
}

uint64_t callee_of(int memory, uint64_t return_address)
{
    char call[6];
    uint64_t slot = 0, callee;
    if (pread(memory, call, sizeof call, (off_t)(return_address - sizeof call)) != sizeof call)
        return 0;
    if (call[1] == '\xe8')
        slot = slot_of_entry(memory, target_of(call + 2, return_address));
    else if (memcmp(call, "\xff\x15", 2) == 0) /* with -fno-plt */
        slot = target_of(call + 2, return_address);
    return slot && pread(memory, &callee, sizeof callee, (off_t)slot) == sizeof callee ? callee : 0;
}

#else

uint64_t callee_of(int memory, uint64_t return_address)
{
    return 0;
}

#endif
