#include "net/tls/acceptor.h"

#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

DEFINE_AUTO(X509 *, X509_free);
DEFINE_AUTO(EVP_PKEY *, EVP_PKEY_free);

struct tls_acceptor {
    SSL_CTX *context;
};

struct tls_acceptor *tls_acceptor_new(void)
{
    struct tls_acceptor *acceptor = NEW(struct tls_acceptor);
    acceptor->context = SSL_CTX_new(TLS_server_method());
    assert(acceptor->context);
    SSL_CTX_set_min_proto_version(acceptor->context, TLS1_2_VERSION);

    /* A resumed session would outlive the certificate that it began with. */
    SSL_CTX_set_options(acceptor->context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(acceptor->context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(acceptor->context, 0);
    return acceptor;
}

void tls_acceptor_free(struct tls_acceptor *acceptor)
{
    SSL_CTX_free(acceptor->context);
    free(acceptor);
}

int tls_acceptor_present(struct tls_acceptor *acceptor, const struct certificate *certificate,
                         struct error *err)
{
    AUTO(X509_free) X509 *server = certificate_parse(certificate->pem);
    AUTO(EVP_PKEY_free) EVP_PKEY *key = certificate_parse_key(certificate->key_pem);
    if (server && key && SSL_CTX_use_cert_and_key(acceptor->context, server, key, NULL, 1) == 1)
        return 0;
    const char *reason = text_or(ERR_reason_error_string(ERR_get_error()), "it is damaged");
    ERR_clear_error();
    return error_set(err, "cannot use the certificate: %s", reason);
}

struct bufferevent *tls_acceptor_open(struct tls_acceptor *acceptor, struct event_base *base)
{
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        base, -1, SSL_new(acceptor->context), BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    assert(stream); /* or evhttp would go on without TLS */
    bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    return stream;
}
