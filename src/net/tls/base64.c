#include "net/tls/base64.h"

#include <openssl/evp.h>
#include <string.h>

const char *base64_encode(struct arena *arena, const char *text)
{
    size_t length = strlen(text);
    unsigned char *encoded = arena_alloc(arena, length / 3 * 4 + 5, 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)length);
    return (const char *)encoded;
}

const char *base64_decode(struct arena *arena, const char *encoded)
{
    if (!encoded)
        return "";
    size_t length = strlen(encoded);
    unsigned char *text = arena_alloc(arena, length + 1, 1);
    bool decoded = EVP_DecodeBlock(text, (const unsigned char *)encoded, (int)length) >= 0;
    return decoded ? (const char *)text : "";
}
