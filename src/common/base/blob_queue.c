#include "base/blob_queue.h"

#include "base/containers.h"

void blob_queue_push(struct blob_queue *queue, struct blob *blob)
{
    if (blob_length(blob))
        arrput(queue->blobs, blob_hold(blob));
}

bool blob_queue_is_empty(const struct blob_queue *queue)
{
    return queue->first == arrlenu(queue->blobs);
}

int blob_queue_peek(const struct blob_queue *queue, struct iovec *parts, int room)
{
    int used = 0;
    for (size_t i = queue->first; i < arrlenu(queue->blobs) && used < room; i++, used++) {
        size_t skip = used ? 0 : queue->offset;
        parts[used] = (struct iovec){queue->blobs[i]->data + skip, queue->blobs[i]->length - skip};
    }
    return used;
}

void blob_queue_drop(struct blob_queue *queue, size_t bytes)
{
    queue->offset += bytes;
    while (!blob_queue_is_empty(queue) && queue->offset >= queue->blobs[queue->first]->length) {
        queue->offset -= queue->blobs[queue->first]->length;
        blob_release(queue->blobs[queue->first++]);
    }
    if (queue->first > arrlenu(queue->blobs) / 2) {
        arrdeln(queue->blobs, 0, queue->first);
        queue->first = 0;
    }
}

void blob_queue_clear(struct blob_queue *queue)
{
    for (size_t i = queue->first; i < arrlenu(queue->blobs); i++)
        blob_release(queue->blobs[i]);
    arrfree(queue->blobs);
    *queue = (struct blob_queue){0};
}
