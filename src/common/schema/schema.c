#include "schema/schema.h"

#include <stdlib.h>
#include <string.h>

void *pb_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *pb_grow(struct arena *arena, void *items, size_t count, size_t item_size)
{
    /* The room is always the next power of two, so it need not be stored. */
    if (count & (count - 1))
        return items;
    void *larger = arena_alloc(arena, (count ? 2 * count : 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void free_nothing(void *arena, void *memory)
{
}

void *pb_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                size_t length)
{
    ProtobufCAllocator allocator = {allocate, free_nothing, arena};
    return protobuf_c_message_unpack(type, &allocator, length, data);
}

void *pb_copy(struct arena *arena, const ProtobufCMessage *message)
{
    uint8_t *bytes = xrealloc(NULL, protobuf_c_message_get_packed_size(message));
    size_t length = protobuf_c_message_pack(message, bytes);
    void *copy = pb_unpack(arena, message->descriptor, bytes, length);
    free(bytes);
    return copy;
}
