/* Direct connections between daemons: TCP, with TLS keyed by the DVM's secret. A daemon has at most
 * one port, and dials at most once. */
#pragma once

#include "base/error.h"
#include "link/stream.h"
#include "schema/schema.h"

enum {
    SECRET_SIZE = 65 /* hexadecimal digits and a NUL */
};

/* Opens the port unless it is open, and tells how to reach it. `arrived` gets only peers that have
 * proved the secret. */
const Contact *direct_listen(const char *secret, void (*arrived)(struct stream *stream),
                             struct error *error);

/* Tries all addresses at once, as some will be wrong or filtered. `done` gets the first peer that
 * proves the secret, or NULL. */
bool direct_dial(const char *secret, const Contact *contact, uint32_t timeout_ms,
                 void (*done)(struct stream *stream), struct error *error);
