/* This process's X25519 key pair, for two ends that share no secret yet. The caller knows the
 * public key of the one that accepts, and names its own as its identity in the handshake. Each
 * derives the connection's secret from the two, which somebody who has seen both cannot do. Keys
 * and secrets are in hexadecimal. */
#pragma once

#include <stdbool.h>

#include "link/helper.h"

bool key_pair_create(void);
/* NULL without a key pair. */
const char *key_pair_public(void);
/* False unless `peer` is a usable public key. */
bool key_pair_agree(const char *peer, char secret[KEY_SIZE]);
