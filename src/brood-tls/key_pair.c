#include "brood-tls/key_pair.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdio.h>

enum {
    KEY_BYTES = KEY_SIZE / 2
};

static EVP_PKEY *pair;
static char public_key[KEY_SIZE];

static void write_hex(char text[KEY_SIZE], const unsigned char bytes[KEY_BYTES])
{
    for (size_t i = 0; i < KEY_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
}

bool key_pair_create(void)
{
    unsigned char bytes[KEY_BYTES];
    size_t size = sizeof bytes;
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_X25519, NULL);
    bool made = context && EVP_PKEY_keygen_init(context) > 0 &&
                EVP_PKEY_keygen(context, &pair) > 0 &&
                EVP_PKEY_get_raw_public_key(pair, bytes, &size) > 0;
    EVP_PKEY_CTX_free(context);
    if (made)
        write_hex(public_key, bytes);
    return made;
}

const char *key_pair_public(void)
{
    return *public_key ? public_key : NULL;
}

static EVP_PKEY *read_public_key(const char *text)
{
    long size;
    unsigned char *bytes = text ? OPENSSL_hexstr2buf(text, &size) : NULL;
    EVP_PKEY *key =
        bytes ? EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, NULL, bytes, (size_t)size) : NULL;
    OPENSSL_free(bytes);
    return key;
}

/* OpenSSL refuses the keys of small order, with which the secret would be known beforehand. */
bool key_pair_agree(const char *peer, char secret[KEY_SIZE])
{
    unsigned char bytes[KEY_BYTES];
    size_t size = sizeof bytes;
    EVP_PKEY *theirs = read_public_key(peer);
    EVP_PKEY_CTX *context = theirs && pair ? EVP_PKEY_CTX_new(pair, NULL) : NULL;
    bool agreed = context && EVP_PKEY_derive_init(context) > 0 &&
                  EVP_PKEY_derive_set_peer(context, theirs) > 0 &&
                  EVP_PKEY_derive(context, bytes, &size) > 0;
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(theirs);
    if (agreed)
        write_hex(secret, bytes);
    return agreed;
}
