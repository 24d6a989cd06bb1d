// JSON between our own processes. JSON text must be UTF-8 while paths and variables are any bytes, so each
// byte travels as the code point of the same number.
#pragma once

#include "wire/text.hpp"

namespace torch_env::wire {

struct Value {
    enum class Kind { literal, string, array, object };

    Kind kind = Kind::literal;
    std::string text;  // a string's bytes; or a number, true, false or null, as written
    std::vector<Value> items;
    Strings keys;  // of an object's items
};

// One line of ASCII.
std::string to_text(const Value& value);
std::optional<Value> from_text(std::string_view text);

}  // namespace torch_env::wire
