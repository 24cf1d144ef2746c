// The only C++ in berth: simdjson, copied into a C tree. Nothing here throws.
#define SIMDJSON_EXCEPTIONS 0
#ifndef __SANITIZE_ADDRESS__
#define NDEBUG // simdjson's checks of its own state, at every token
#endif
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "base/bytes.h"

extern "C" {
#include "format/json.h"
#include "format/utf8.h"
}

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;

struct json_parser {
    ondemand::parser parser;
};

namespace
{

bool skip_digits(std::string_view &text)
{
    size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(digits);
    return digits > 0;
}

bool skip_one_of(std::string_view &text, std::string_view characters)
{
    bool found = !text.empty() && characters.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found ? 1 : 0);
    return found;
}

// Numbers stay text, so that none is rounded; their grammar is checked here instead.
bool is_number(std::string_view text)
{
    skip_one_of(text, "-");
    if (!skip_one_of(text, "0") && !skip_digits(text))
        return false;
    if (skip_one_of(text, ".") && !skip_digits(text))
        return false;
    if (skip_one_of(text, "eE")) {
        skip_one_of(text, "+-");
        return skip_digits(text) && text.empty();
    }
    return text.empty();
}

// simdjson passes over a value by its brackets alone, and so loses its way in any other bad one.
bool is_bracketed(simdjson::simdjson_result<ondemand::value> &value)
{
    ondemand::json_type type{};
    return !value.type().get(type) &&
           (type == ondemand::json_type::array || type == ondemand::json_type::object);
}

// The tree's texts stay in the copy of the input, each ended where its closing quote was.
class Copier
{
  public:
    Copier(struct arena *arena, const char *start, size_t length, uint32_t line)
        : arena_(arena), end_(start + length), batch_(std::min<size_t>(length / 32 + 1, 32)),
          line_end_(find_line_end(start)), line_(line)
    {
    }

    error_code copy(ondemand::value value, int depth, struct tree *&out)
    {
        ondemand::json_type type{};
        std::string_view token = value.raw_json_token();
        out = new_node(line_at(token.data()));
        if (value.type().get(type))
            return simdjson::INCORRECT_TYPE;
        if (depth > TREE_MAX_DEPTH)
            return simdjson::DEPTH_ERROR;

        switch (type) {
        case ondemand::json_type::object:
            out->type = TREE_MAP;
            return copy_fields(value, depth, out);
        case ondemand::json_type::array:
            out->type = TREE_LIST;
            return copy_items(value, depth, out);
        case ondemand::json_type::string:
            out->type = TREE_STRING;
            if (end_in_place(token.data() + 1, out->text))
                return value.get_raw_json_string().error();
            return keep(value.get_string(), out->text);
        default:
            return copy_atom(token.substr(0, token.find_last_not_of(" \t\r\n") + 1), out);
        }
    }

    // Positions only move forward, so each line end is counted once.
    uint32_t line_at(const char *position)
    {
        for (; line_end_ && line_end_ < position; line_++)
            line_end_ = find_line_end(line_end_ + 1);
        return line_;
    }

  private:
    const char *find_line_end(const char *from) const
    {
        return static_cast<const char *>(memchr(from, '\n', static_cast<size_t>(end_ - from)));
    }

    struct tree *new_node(uint32_t line)
    {
        if (spare_ == spare_end_) {
            spare_ = static_cast<struct tree *>(arena_alloc(arena_, batch_, sizeof(*spare_)));
            spare_end_ = spare_ + batch_;
        }
        spare_->line = line;
        return spare_++;
    }

    // False if the string has an escape. simdjson has seen that it is closed.
    static bool end_in_place(const char *text, const char *&out)
    {
        const char *at = text;
        for (;; at += sizeof(bytes16)) {
            bytes16 bytes = bytes16_load(at);
            if (uint64_t found = bytes16_bits((bytes == '"') | (bytes == '\\'))) {
                at += __builtin_ctzll(found);
                break;
            }
        }
        if (*at != '"')
            return false;
        *const_cast<char *>(at) = '\0';
        out = text;
        return true;
    }

    error_code keep(simdjson::simdjson_result<std::string_view> &&result, const char *&out)
    {
        std::string_view text;
        if (error_code error = std::move(result).get(text))
            return error;
        char *copy = arena_strndup(arena_, text.data(), text.size());
        utf8_replace_nul(copy, text.size());
        out = copy;
        return simdjson::SUCCESS;
    }

    error_code copy_atom(std::string_view token, struct tree *out)
    {
        if (token == "null")
            return simdjson::SUCCESS;
        out->truth = token == "true";
        out->type = out->truth || token == "false" ? TREE_BOOL : TREE_NUMBER;
        if (out->type == TREE_NUMBER && !is_number(token))
            return simdjson::INCORRECT_TYPE;
        out->text = arena_strndup(arena_, token.data(), token.size());
        return simdjson::SUCCESS;
    }

    error_code copy_child(simdjson::simdjson_result<ondemand::value> &result, const char *key,
                          int depth, struct tree *parent)
    {
        ondemand::value value;
        struct tree *child = nullptr;
        error_code error = result.get(value);
        if (!error)
            error = copy(value, depth + 1, child);
        if (!error)
            tree_append(parent, key, child);
        return error;
    }

    error_code copy_fields(ondemand::value value, int depth, struct tree *map)
    {
        ondemand::object object;
        if (error_code error = value.get_object().get(object))
            return error;
        for (auto field : object) {
            ondemand::raw_json_string raw;
            const char *key = nullptr;
            error_code error = field.key().get(raw);
            if (!error && !end_in_place(raw.raw(), key))
                error = keep(field.unescaped_key(), key);
            if (error)
                return error;
            auto child = field.value();
            if (*key == 'm' && strcmp(key, "managedFields") == 0 && is_bracketed(child))
                continue;
            if ((error = copy_child(child, key, depth, map)))
                return error;
        }
        return simdjson::SUCCESS;
    }

    error_code copy_items(ondemand::value value, int depth, struct tree *list)
    {
        ondemand::array array;
        if (error_code error = value.get_array().get(array))
            return error;
        for (auto item : array)
            if (error_code error = copy_child(item, nullptr, depth, list))
                return error;
        return simdjson::SUCCESS;
    }

    struct arena *arena_;
    const char *end_;
    size_t batch_;
    struct tree *spare_ = nullptr, *spare_end_ = nullptr;
    const char *line_end_; // the next, or null
    uint32_t line_;
};

const char *explain(error_code error)
{
    switch (error) {
    case simdjson::UTF8_ERROR:
        return "the text is not UTF-8";
    case simdjson::DEPTH_ERROR:
        return "nested too deeply";
    case simdjson::UNCLOSED_STRING:
        return "a string is not closed";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds a tab or another control character";
    case simdjson::STRING_ERROR:
        return "a string holds a bad escape";
    case simdjson::EMPTY:
    case simdjson::SCALAR_DOCUMENT_AS_VALUE:
        return "expected an object or an array";
    case simdjson::INCORRECT_TYPE:
        return "not a value; strings need double quotes";
    default:
        return "a comma, colon, quote or bracket is missing or out of place";
    }
}

} // namespace

struct json_parser *json_parser_new(void)
{
    return new json_parser;
}

void json_parser_free(struct json_parser *parser)
{
    delete parser;
}

int json_parser_parse(struct json_parser *parser, struct arena *arena, const char *text,
                      size_t length, uint32_t first_line, struct tree **ret, struct error *err)
{
    size_t size = length + simdjson::SIMDJSON_PADDING;
    char *padded = arena_take_bytes(arena, size);
    memset(std::copy_n(text, length, padded), 0, simdjson::SIMDJSON_PADDING);
    Copier copier(arena, padded, length, first_line);

    ondemand::document document;
    ondemand::value root;
    struct tree *tree = nullptr;
    const char *position = padded;

    error_code error = parser->parser.iterate(padded, length, size).get(document);
    if (error == simdjson::UTF8_ERROR)
        position += utf8_valid_length(padded, length);
    if (!error)
        error = document.get_value().get(root);
    if (!error) {
        error = copier.copy(root, 0, tree);
        // A position is found only short of the end: at the fault, or at text that should not be.
        if (!document.current_location().get(position) && !error)
            error = simdjson::TAPE_ERROR;
    }
    if (error)
        return error_set(err, "line %u: bad JSON: %s", copier.line_at(position), explain(error));
    *ret = tree;
    return 0;
}

int json_parse(struct arena *arena, const char *text, struct tree **ret, struct error *err)
{
    json_parser parser;
    return json_parser_parse(&parser, arena, text, strlen(text), 1, ret, err);
}
