#include "net/tls/certificate.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

enum {
    CLOCK_SKEW_S = 60 * 60,
    SERIAL_BITS = 127,
};

DEFINE_AUTO(X509 *, X509_free);
DEFINE_AUTO(X509_EXTENSION *, X509_EXTENSION_free);
DEFINE_AUTO(EVP_PKEY *, EVP_PKEY_free);
DEFINE_AUTO(BIO *, BIO_free);
DEFINE_AUTO(BIGNUM *, BN_free);

static bool is_address(const char *name)
{
    struct in6_addr address;
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

static bool describe(X509 *made, const char *subject, EVP_PKEY *key, int64_t now_ms,
                     int64_t lifetime_ms)
{
    AUTO(BN_free) BIGNUM *serial = BN_new();
    return made && key && serial && X509_set_version(made, X509_VERSION_3) &&
           BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(made)) &&
           ASN1_TIME_set(X509_getm_notBefore(made), now_ms / 1000 - CLOCK_SKEW_S) &&
           ASN1_TIME_set(X509_getm_notAfter(made), (now_ms + lifetime_ms) / 1000) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                      (const unsigned char *)subject, -1, -1, 0) &&
           X509_set_pubkey(made, key);
}

/* `extensions` are names and values in turn, as openssl.cnf has them. */
static bool sign(X509 *made, const char *const *extensions, X509 *issuer, EVP_PKEY *issuer_key)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, made, NULL, NULL, 0);
    for (; *extensions; extensions += 2) {
        AUTO(X509_EXTENSION_free)
        X509_EXTENSION *extension = X509V3_EXT_nconf(NULL, &context, extensions[0], extensions[1]);
        if (!extension || !X509_add_ext(made, extension, -1))
            return false;
    }
    return X509_set_issuer_name(made, X509_get_subject_name(issuer)) &&
           X509_sign(made, issuer_key, EVP_sha256()) > 0;
}

/* Of the certificate or, if that is NULL, of the key. */
static const char *pem_of(struct arena *arena, X509 *certificate, EVP_PKEY *key)
{
    AUTO(BIO_free) BIO *out = BIO_new(BIO_s_mem());
    int written = certificate ? PEM_write_bio_X509(out, certificate)
                              : PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL);
    assert(written);
    char *bytes;
    long length = BIO_get_mem_data(out, &bytes);
    return arena_strndup(arena, bytes, (size_t)length);
}

int certificate_make(struct arena *arena, struct texts names, int64_t now_ms, int64_t lifetime_ms,
                     struct certificate *ret, struct error *err)
{
    SCOPED(buffer_free) struct buffer listed = {0};
    FOR_EACH (name, names)
        buffer_printf(&listed, "%s%s:%s", listed.length ? "," : "",
                      is_address(*name) ? "IP" : "DNS", *name);
    const char *const *of_authority =
        WORDS("basicConstraints", "critical,CA:TRUE,pathlen:0", "keyUsage", "critical,keyCertSign",
              "subjectKeyIdentifier", "hash");
    const char *const *of_server =
        WORDS("basicConstraints", "critical,CA:FALSE", "keyUsage", "critical,digitalSignature",
              "extendedKeyUsage", "serverAuth", "authorityKeyIdentifier", "keyid", "subjectAltName",
              buffer_text(&listed));

    AUTO(EVP_PKEY_free) EVP_PKEY *authority_key = EVP_EC_gen("P-256");
    AUTO(EVP_PKEY_free) EVP_PKEY *key = EVP_EC_gen("P-256");
    AUTO(X509_free) X509 *authority = X509_new();
    AUTO(X509_free) X509 *server = X509_new();
    const char *issuer = arena_printf(arena, "berth authority %lld", (long long)now_ms);
    if (!describe(authority, issuer, authority_key, now_ms, lifetime_ms) ||
        !sign(authority, of_authority, authority, authority_key) ||
        !describe(server, "berth", key, now_ms, lifetime_ms) ||
        !sign(server, of_server, authority, authority_key)) {
        const char *reason = text_or(ERR_reason_error_string(ERR_get_error()), "no reason given");
        ERR_clear_error();
        return error_set(err, "cannot make a certificate for %s: %s", buffer_text(&listed), reason);
    }
    *ret = (struct certificate){pem_of(arena, authority, NULL), pem_of(arena, server, NULL),
                                pem_of(arena, NULL, key)};
    return 0;
}

/* The empty passphrase keeps OpenSSL from asking the terminal for one. */
X509 *certificate_parse(const char *pem)
{
    AUTO(BIO_free) BIO *in = BIO_new_mem_buf(pem, -1);
    return PEM_read_bio_X509(in, NULL, NULL, "");
}

EVP_PKEY *certificate_parse_key(const char *pem)
{
    AUTO(BIO_free) BIO *in = BIO_new_mem_buf(pem, -1);
    return PEM_read_bio_PrivateKey(in, NULL, NULL, "");
}

static bool covers(X509 *server, struct texts names)
{
    FOR_EACH (name, names)
        if ((is_address(*name) ? X509_check_ip_asc(server, *name, 0)
                               : X509_check_host(server, *name, 0,
                                                 X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL)) != 1)
            return false;
    return true;
}

int64_t certificate_expiry_ms(const struct certificate *certificate, struct texts names)
{
    AUTO(X509_free) X509 *authority = certificate_parse(certificate->authority_pem);
    AUTO(X509_free) X509 *server = certificate_parse(certificate->pem);
    AUTO(EVP_PKEY_free) EVP_PKEY *key = certificate_parse_key(certificate->key_pem);
    struct tm end;
    bool is_sound = authority && server && key && X509_check_private_key(server, key) == 1 &&
                    X509_verify(server, X509_get0_pubkey(authority)) == 1 &&
                    covers(server, names) && ASN1_TIME_to_tm(X509_get0_notAfter(server), &end);

    /* Or the next TLS call on this thread would take these errors for its own. */
    ERR_clear_error();
    return is_sound ? (int64_t)timegm(&end) * 1000 : 0;
}
