/* TLS 1.3 with a pre-shared key and no certificates, on OpenSSL. */
#include "link/tls/tls.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    RECORD_SIZE = 16 * 1024,
    READ_AHEAD = 256 * 1024,
};

struct tls_stream {
    struct stream stream;
    SSL *ssl;
};

static SSL *ssl_of(struct stream *stream)
{
    return ((struct tls_stream *)stream)->ssl;
}

static unsigned give_server_key(SSL *ssl, const char *identity, unsigned char *key, unsigned room)
{
    const char *secret = SSL_get_app_data(ssl);
    size_t length = strnlen(secret, room);
    memcpy(key, secret, length);
    return (unsigned)length;
}

static unsigned give_client_key(SSL *ssl, const char *hint, char *identity, unsigned identity_room,
                                unsigned char *key, unsigned room)
{
    snprintf(identity, identity_room, "brood");
    return give_server_key(ssl, identity, key, room);
}

static SSL_CTX *shared_context(void)
{
    static SSL_CTX *context;
    if (context || !(context = SSL_CTX_new(TLS_method())))
        return context;
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_psk_client_callback(context, give_client_key);
    SSL_CTX_set_psk_server_callback(context, give_server_key);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, READ_AHEAD);
    return context;
}

/* Puts the result of a failed call into the terms of read(2). */
static ssize_t failure(SSL *ssl, int result)
{
    int cause = SSL_get_error(ssl, result);
    ERR_clear_error();
    if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE)
        return 0;
    errno = EAGAIN;
    return -1;
}

static ssize_t read_tls(struct stream *stream, void *buffer, size_t size)
{
    int count = SSL_read(ssl_of(stream), buffer, (int)MIN(size, RECORD_SIZE));
    return count > 0 ? count : failure(ssl_of(stream), count);
}

/* OpenSSL wants a write that it could not finish repeated with the same bytes. It is: the parts
 * come from the front of a queue. */
static ssize_t write_record(struct stream *stream, const struct iovec *parts, int count)
{
    char gathered[RECORD_SIZE];
    const void *record = parts[0].iov_base;
    size_t length = RECORD_SIZE;
    if (parts[0].iov_len < RECORD_SIZE) {
        record = gathered;
        length = 0;
        for (int i = 0; i < count && length < RECORD_SIZE; i++) {
            size_t piece = MIN(parts[i].iov_len, RECORD_SIZE - length);
            memcpy(gathered + length, parts[i].iov_base, piece);
            length += piece;
        }
    }
    int written = SSL_write(ssl_of(stream), record, (int)length);
    if (written > 0)
        return written;
    if (failure(ssl_of(stream), written) == 0)
        errno = EPIPE;
    return -1;
}

static void set_cork(const struct stream *stream, int on)
{
    setsockopt(stream->write_fd, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

/* OpenSSL sends each record by itself. Corked, those of a large part leave in full segments. */
static ssize_t write_tls(struct stream *stream, const struct iovec *parts, int count)
{
    struct iovec rest = parts[0];
    if (rest.iov_len < 2 * (size_t)RECORD_SIZE)
        return write_record(stream, parts, count);
    ssize_t written = 0;
    set_cork(stream, true);
    while (rest.iov_len >= RECORD_SIZE && (written = write_record(stream, &rest, 1)) > 0)
        rest = (struct iovec){(char *)rest.iov_base + written, rest.iov_len - (size_t)written};
    set_cork(stream, false);
    return rest.iov_len < parts[0].iov_len ? (ssize_t)(parts[0].iov_len - rest.iov_len) : written;
}

static bool buffered_tls(struct stream *stream)
{
    return SSL_has_pending(ssl_of(stream));
}

static void close_tls(struct stream *stream)
{
    SSL_free(ssl_of(stream));
    close(stream->read_fd);
    free(stream);
}

static struct stream *open_tls(int fd, bool as_server, const char *secret)
{
    struct tls_stream *tls = malloc(sizeof *tls);
    SSL *ssl = shared_context() ? SSL_new(shared_context()) : NULL;
    if (!tls || !ssl || !SSL_set_fd(ssl, fd)) {
        SSL_free(ssl);
        free(tls);
        return NULL;
    }
    SSL_set_app_data(ssl, (char *)secret);
    /* No authority is trusted, so a server that offers a certificate in place of the key fails.
     * The server has no certificate, and with this mode it would refuse every key. */
    SSL_set_verify(ssl, as_server ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
    if (as_server)
        SSL_set_accept_state(ssl);
    else
        SSL_set_connect_state(ssl);
    *tls = (struct tls_stream){{fd, fd, read_tls, write_tls, buffered_tls, close_tls}, ssl};
    return &tls->stream;
}

static enum handshake shake_hands(struct stream *stream)
{
    SSL *ssl = ssl_of(stream);
    int result = SSL_do_handshake(ssl);
    /* OpenSSL calls a handshake on a pre-shared key a resumed session. */
    if (result == 1)
        return SSL_session_reused(ssl) ? HANDSHAKE_DONE : HANDSHAKE_FAILED;
    if (failure(ssl, result) == 0)
        return HANDSHAKE_FAILED;
    return SSL_want_write(ssl) ? HANDSHAKE_WANTS_WRITE : HANDSHAKE_WANTS_READ;
}

const struct tls_module brood_module = {open_tls, shake_hands};
