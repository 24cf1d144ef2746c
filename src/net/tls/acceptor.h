/* The server's side of TLS, with a certificate that can change while it listens. */
#pragma once

#include "net/loop.h"
#include "net/tls/certificate.h"

struct tls_acceptor;

/* Every handshake fails until it has a certificate. */
struct tls_acceptor *tls_acceptor_new(void);
void tls_acceptor_free(struct tls_acceptor *acceptor);

/* For the connections to come; those that are open go on. */
int tls_acceptor_present(struct tls_acceptor *acceptor, const struct certificate *certificate,
                         struct error *err);

/* For the rest of this layer: a stream that awaits its socket. */
struct bufferevent *tls_acceptor_open(struct tls_acceptor *acceptor, struct event_base *base);
