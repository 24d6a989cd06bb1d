#include "core/wire.hpp"

#include <nlohmann/json.hpp>

#include "wire/json.hpp"

namespace torch_env::wire {
namespace {

Value value_of(const Json& json) {
    if (!json.is_structured()) {
        return json.is_string() ? Value{Value::Kind::string, json.get<std::string>()}
                                : Value{Value::Kind::literal, json.dump()};
    }
    Value value{json.is_object() ? Value::Kind::object : Value::Kind::array};
    for (auto item = json.begin(); item != json.end(); ++item) {
        value.items.push_back(value_of(*item));
        if (json.is_object()) {
            value.keys.push_back(item.key());
        }
    }
    return value;
}

// Throws for a literal that JSON does not have.
Json json_of(const Value& value) {
    if (value.kind == Value::Kind::string) {
        return value.text;
    }
    if (value.kind == Value::Kind::literal) {
        const std::optional<long> number = parse_integer(value.text);  // far quicker than the parser
        return number ? Json(*number) : Json::parse(value.text);
    }
    Json json = value.kind == Value::Kind::object ? Json::object() : Json::array();
    for (std::size_t i = 0; i < value.items.size(); ++i) {
        Json& slot = json.is_object() ? json[value.keys[i]] : json[i];
        slot = json_of(value.items[i]);
    }
    return json;
}

}  // namespace

std::string encode(const Json& value) {
    return to_text(value_of(value));
}

std::optional<Json> decode(std::string_view text) try {
    const std::optional<Value> value = from_text(text);
    return value ? std::make_optional(json_of(*value)) : std::nullopt;
} catch (const Json::exception&) {
    return std::nullopt;
}

Json from_patch(const Patch& patch) {
    Json object = Json::object();
    for (const auto& [name, value] : patch) {
        object[name] = value ? Json(*value) : Json();
    }
    return object;
}

Patch to_patch(const Json& object) {
    Patch patch;
    for (auto item = object.begin(); object.is_object() && item != object.end(); ++item) {
        patch[item.key()] = item->is_string() ? std::optional(item->get<std::string>()) : std::nullopt;
    }
    return patch;
}

}  // namespace torch_env::wire
