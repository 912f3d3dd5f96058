/* Any Merged is split or refused, and its parts have no more payload than it had. */
#include "tree/merged.h"

#include "fuzz.h"

static void count_payload(void *bytes, struct frame *frame)
{
    REQUIRE(frame->message.body);
    *(size_t *)bytes += blob_length(frame->message.payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    Merged *merged = pb_unpack(&arena, &merged__descriptor, data, size);
    struct blob *payload = size ? blob_copy(data, size) : NULL;
    struct frame *frame =
        merged ? frame_from_message(&(struct message){.body = merged, .payload = payload}) : NULL;
    size_t bytes = 0;
    if (frame)
        merged_split(frame, count_payload, &bytes);
    REQUIRE(bytes <= size);
    frame_release(frame);
    blob_release(payload);
    arena_clear(&arena);
    return 0;
}
