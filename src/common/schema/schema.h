/* The generated message types, and ways to make them. A string that was never set is NULL in a
 * message made with PB() and "" in one that was unpacked or made with PB_NEW(). */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

#include "envelope.pb-c.h"

/* As Proc.rank: the whole job. */
#define EVERY_RANK UINT32_MAX

#define PB_TYPE(name) __typeof__(*name##__unpack(NULL, 0, NULL))

/* A message that lives to the end of the block: PB(host_slots, .name = "a", .slots = 2). */
#define PB(name, ...)                                                                              \
    (&(PB_TYPE(name)){.base = PROTOBUF_C_MESSAGE_INIT(&name##__descriptor), __VA_ARGS__})

/* The same in an arena. It borrows what its fields point to. */
#define PB_IN(arena, name, ...)                                                                    \
    ((PB_TYPE(name) *)arena_copy(arena, PB(name, __VA_ARGS__), sizeof(PB_TYPE(name))))

/* An empty message in an arena: PB_NEW(arena, host_slots). */
#define PB_NEW(arena, name) ((PB_TYPE(name) *)pb_new(arena, &name##__descriptor))

/* Adds to a repeated field that is in an arena and has only ever grown this way. */
#define PB_APPEND(arena, message, field, value)                                                    \
    ((message)->field = pb_grow(arena, (message)->field, (message)->n_##field,                     \
                                sizeof(__typeof__(*(message)->field))),                            \
     (message)->field[(message)->n_##field] = (value), (void)(message)->n_##field++)

/* A deep copy in an arena. */
#define PB_COPY(arena, message) ((__typeof__(&*(message)))pb_copy(arena, &(message)->base))

void *pb_new(struct arena *arena, const ProtobufCMessageDescriptor *type);
void *pb_grow(struct arena *arena, void *items, size_t count, size_t item_size);
void *pb_copy(struct arena *arena, const ProtobufCMessage *message);
/* NULL if the bytes are not such a message. */
void *pb_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *data,
                size_t length);
