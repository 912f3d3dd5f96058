#include "head/history.h"

#include <string.h>
#include <sys/param.h>

#include "base/containers.h"

enum {
    /* A rank that writes a few bytes at a time has them joined, or they would cost many times their
     * size. Its time stamps are then this coarse. */
    JOINED_BYTES = 1024,
    JOINED_US = 100 * 1000,
    /* A replay must fit into what a watcher may be behind by, whatever the size of its pieces. */
    MAX_PIECES = 100 * 1000,
    MAX_OLD_NOTICES = 16,
    PIECE_OVERHEAD = sizeof(struct piece) + sizeof(struct blob) + 16,
};

static size_t piece_count(const struct history *history)
{
    return arrlenu(history->pieces) - history->first;
}

static void count_forgotten(struct history *history, const struct piece *piece, size_t bytes)
{
    history->bytes -= bytes;
    history->dropped(history->context, piece->job, bytes);
}

static void drop_oldest(struct history *history)
{
    struct piece *oldest = &history->pieces[history->first++];
    if (oldest->channel == CHANNEL__NOTICE && arrlen(history->old_notices) < MAX_OLD_NOTICES) {
        history->bytes -= blob_length(oldest->bytes);
        arrput(history->old_notices, *oldest);
    } else {
        count_forgotten(history, oldest, blob_length(oldest->bytes));
        blob_release(oldest->bytes);
    }
    if (history->first > arrlenu(history->pieces) / 2) {
        arrdeln(history->pieces, 0, history->first);
        history->first = 0;
    }
}

static bool join_to_last(struct history *history, const struct piece *piece)
{
    struct piece *last = piece_count(history) ? &arrlast(history->pieces) : NULL;
    if (!last || last->job != piece->job || last->rank != piece->rank ||
        last->channel != piece->channel || piece->time_us - last->time_us > JOINED_US ||
        blob_length(last->bytes) + blob_length(piece->bytes) > JOINED_BYTES || !last->bytes)
        return false;
    if (piece->bytes) {
        struct blob *joined = blob_create(last->bytes->length + piece->bytes->length);
        memcpy(mempcpy(joined->data, last->bytes->data, last->bytes->length), piece->bytes->data,
               piece->bytes->length);
        blob_release(last->bytes);
        last->bytes = joined;
    }
    last->last = piece->last;
    return true;
}

void history_add(struct history *history, struct piece piece)
{
    history->bytes += blob_length(piece.bytes);
    if (!join_to_last(history, &piece)) {
        blob_hold(piece.bytes);
        arrput(history->pieces, piece);
    }
    while (piece_count(history) > MAX_PIECES ||
           history->bytes - blob_length(history->pieces[history->first].bytes) >= HISTORY_BYTES)
        drop_oldest(history);
}

void history_trim(struct history *history)
{
    if (history->bytes <= HISTORY_BYTES)
        return;
    struct piece *oldest = &history->pieces[history->first];
    if (oldest->channel == CHANNEL__NOTICE) {
        drop_oldest(history);
        return;
    }
    struct blob *bytes = oldest->bytes;
    size_t cut = history->bytes - HISTORY_BYTES;
    const char *newline = memchr(bytes->data + cut - 1, '\n', bytes->length - cut + 1);
    if (newline)
        cut = (size_t)(newline + 1 - bytes->data);
    count_forgotten(history, oldest, cut);
    oldest->bytes = cut < bytes->length ? blob_copy(bytes->data + cut, bytes->length - cut) : NULL;
    blob_release(bytes);
}

size_t history_size(const struct history *history)
{
    return history->bytes + piece_count(history) * PIECE_OVERHEAD;
}

void history_clear(struct history *history)
{
    while (piece_count(history))
        drop_oldest(history);
    FOR_EACH (notice, history->old_notices)
        blob_release(notice->bytes);
    arrfree(history->old_notices);
    arrfree(history->pieces);
}
