/* Bytes cross an encrypted stream whole, however they are cut up and however full the socket is. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "brood-tls/stream.h"
#include "unit.h"

enum {
    TOTAL = 3 << 20,
    MOST_PARTS = 300,
};

static char sent[TOTAL], received[TOTAL];
static struct stream *writer, *reader;

static void connect_streams(int socket_buffer)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &socket_buffer, sizeof socket_buffer);
    writer = tls_open(ends[0], false, "0123456789abcdef");
    reader = tls_open(ends[1], true, "0123456789abcdef");
    for (enum handshake client = HANDSHAKE_WANTS_READ, server = client;
         client != HANDSHAKE_DONE || server != HANDSHAKE_DONE;) {
        client = tls_handshake(writer);
        server = tls_handshake(reader);
        assert_true(client != HANDSHAKE_FAILED && server != HANDSHAKE_FAILED);
    }
}

/* Offers the rest from `offset`, in parts that are cut anew each time. */
static size_t write_some(size_t offset, uint32_t longest_part, uint64_t *seed)
{
    struct iovec parts[MOST_PARTS];
    int count = 0;
    for (; count < MOST_PARTS && offset < TOTAL; offset += parts[count++].iov_len) {
        size_t length = 1 + (size_t)random_below(seed, longest_part);
        parts[count] = (struct iovec){sent + offset, MIN(length, TOTAL - offset)};
    }
    ssize_t written = writer->write(writer, parts, count);
    assert_true(written > 0 || errno == EAGAIN);
    return written > 0 ? (size_t)written : 0;
}

static size_t read_some(size_t offset, uint64_t *seed)
{
    size_t room = 1 + (size_t)random_below(seed, 50000);
    ssize_t count = reader->read(reader, received + offset, MIN(room, TOTAL - offset));
    assert_true(count > 0 || (count < 0 && errno == EAGAIN));
    return count > 0 ? (size_t)count : 0;
}

static void test_bytes_arrive_whole(void **state)
{
    static const uint32_t longest_parts[] = {40, 20000, 700000};
    for (uint64_t round = 0, seed = 1; round < 6; round++) {
        for (size_t i = 0; i < TOTAL; i++)
            sent[i] = (char)random_below(&seed, 256);
        connect_streams(round % 2 ? 4096 : 1 << 20);
        size_t written = 0;
        for (size_t read = 0; read < TOTAL; read += read_some(read, &seed))
            if (written < TOTAL)
                written += write_some(written, longest_parts[round / 2], &seed);
        assert_int_equal(written, TOTAL);
        assert_memory_equal(received, sent, TOTAL);
        writer->close(writer);
        reader->close(reader);
    }
}

static void test_a_waiting_batch_fails_when_the_peer_has_gone(void **state)
{
    struct iovec all = {sent, TOTAL};
    connect_streams(4096);
    assert_int_equal(writer->write(writer, &all, 1), -1);
    assert_int_equal(errno, EAGAIN);
    reader->close(reader);
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_int_equal(writer->write(writer, &all, 1), -1);
        assert_int_equal(errno, EPIPE);
    }
    writer->close(writer);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bytes_arrive_whole),
        cmocka_unit_test(test_a_waiting_batch_fails_when_the_peer_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
