#include "format/utf8.h"

#include "base/text.h"

size_t utf8_valid_length(const char *text, size_t length)
{
    size_t valid = 0;
    for (size_t step; valid < length && (step = text_utf8_length(text + valid)) > 0;)
        valid += step;
    return valid;
}

void utf8_replace_nul(char *text, size_t length)
{
    for (size_t i = strlen(text); i < length; i++)
        if (text[i] == '\0')
            text[i] = '\x1a';
}

void utf8_put(struct buffer *out, uint32_t code)
{
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_putc(out, (char)(lead[trailing] | code >> 6 * trailing));
    while (trailing-- > 0)
        buffer_putc(out, (char)(0x80 | (code >> 6 * trailing & 0x3f)));
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

size_t utf8_from_utf16(struct buffer *out, const unsigned char *bytes, size_t length,
                       bool big_endian)
{
    size_t used = 0;
    for (; used + 2 <= length; used += 2) {
        uint32_t code = unit_at(bytes + used, big_endian);
        if ((code & 0xfc00) == 0xd800) {
            if (used + 4 > length)
                break;
            uint32_t low = unit_at(bytes + used + 2, big_endian);
            if ((low & 0xfc00) == 0xdc00) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                used += 2;
            }
        }
        utf8_put(out, (code & ~0x7ffU) == 0xd800 ? 0xfffd : code);
    }
    return used;
}
