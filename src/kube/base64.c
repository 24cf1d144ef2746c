#include "kube/base64.h"

#include <openssl/evp.h>
#include <string.h>

const char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    unsigned char *encoded = arena_alloc(arena, length / 3 * 4 + 5, 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)length);
    return (const char *)encoded;
}

const char *base64_decode(struct arena *arena, const char *text, size_t *ret_length)
{
    size_t length = strlen(text);
    unsigned char *bytes = arena_alloc(arena, length + 1, 1);
    int count = 0, last = 0;
    EVP_ENCODE_CTX *decoder = EVP_ENCODE_CTX_new();
    EVP_DecodeInit(decoder);
    bool valid =
        EVP_DecodeUpdate(decoder, bytes, &count, (const unsigned char *)text, (int)length) >= 0 &&
        EVP_DecodeFinal(decoder, bytes + count, &last) >= 0;
    EVP_ENCODE_CTX_free(decoder);
    if (ret_length)
        *ret_length = (size_t)count + (size_t)last;
    return valid ? (const char *)bytes : NULL;
}
