#include "wire/json.hpp"

namespace torch_env::wire {
namespace {

using Kind = Value::Kind;

constexpr int deepest = 32;
// A backslash and one of the letters stand for the byte at the same place.
constexpr std::string_view escape_letters = "\"\\bfnrt/";
constexpr std::string_view escaped_bytes = "\"\\\b\f\n\r\t/";

std::string quote(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text = "\"";
    for (const char byte : bytes) {
        const auto code = static_cast<unsigned char>(byte);
        if (code >= ' ' && code <= '~' && byte != '"' && byte != '\\') {
            text += byte;
        } else if (const std::size_t at = escaped_bytes.find(byte); at != std::string_view::npos) {
            text += {'\\', escape_letters[at]};
        } else {
            text += {'\\', 'u', '0', '0', digits[code >> 4U], digits[code & 0x0FU]};
        }
    }
    return text + '"';
}

// Each of these takes what it reads off the front of the text, and returns whether that was there.

bool take(std::string_view& text, char mark) {
    text = trim(text);
    const bool found = !text.empty() && text.front() == mark;
    text.remove_prefix(found ? 1 : 0);
    return found;
}

bool take_rest_of_string(std::string_view& text, std::string& bytes) {
    for (std::size_t at = 0; (at = text.find_first_of("\"\\")) != std::string_view::npos;) {
        bytes += text.substr(0, at);
        const bool ends = text[at] == '"';
        text.remove_prefix(at + 1);
        if (ends || text.empty()) {
            return ends;
        }
        const long code = text.size() > 5 ? parse_integer(text.substr(1, 4), 16).value_or(-1) : -1;
        if (const std::size_t letter = escape_letters.find(text[0]); letter != std::string_view::npos) {
            bytes += escaped_bytes[letter];
            text.remove_prefix(1);
        } else if (text[0] == 'u' && code >= 0 && code <= 0xFF) {
            bytes += static_cast<char>(code);
            text.remove_prefix(5);
        } else {
            break;
        }
    }
    return false;
}

bool take_value(std::string_view& text, Value& value, int depth) {
    if (take(text, '"')) {
        value.kind = Kind::string;
        return take_rest_of_string(text, value.text);
    }
    const bool is_object = take(text, '{');
    if (!is_object && !take(text, '[')) {
        value.text = text.substr(0, text.find_first_of(",]} \t\r\n"));
        text.remove_prefix(value.text.size());
        return !value.text.empty();
    }
    value.kind = is_object ? Kind::object : Kind::array;
    while (!take(text, is_object ? '}' : ']')) {
        const bool separated = value.items.empty() || take(text, ',');
        const bool named =
            !is_object ||
            (take(text, '"') && take_rest_of_string(text, value.keys.emplace_back()) && take(text, ':'));
        if (!separated || !named || depth == deepest ||
            !take_value(text, value.items.emplace_back(), depth + 1)) {
            return false;
        }
    }
    return true;
}

}  // namespace

std::string to_text(const Value& value) {
    if (value.kind == Kind::literal || value.kind == Kind::string) {
        return value.kind == Kind::string ? quote(value.text) : value.text;
    }
    const bool is_object = value.kind == Kind::object;
    std::string text = is_object ? "{" : "[";
    for (std::size_t i = 0; i < value.items.size(); ++i) {
        text += i == 0 ? "" : ",";
        text += is_object ? quote(value.keys[i]) + ':' : "";
        text += to_text(value.items[i]);
    }
    return text + (is_object ? '}' : ']');
}

std::optional<Value> from_text(std::string_view text) {
    Value value;
    return take_value(text, value, 0) && trim(text).empty() ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace torch_env::wire
