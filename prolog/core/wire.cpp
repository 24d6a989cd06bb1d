#include "core/wire.hpp"

#include <nlohmann/json.hpp>

namespace torch_env::wire {
namespace {

constexpr int depth_limit = 32;

std::string widen(const std::string& bytes) {
    std::string text;
    for (const unsigned char byte : bytes) {
        if (byte >= 0x80U) {
            text += static_cast<char>(0xC0U | (byte >> 6U));
        }
        text += static_cast<char>(byte & (byte >= 0x80U ? 0xBFU : 0xFFU));
    }
    return text;
}

std::string narrow(const std::string& text) {
    std::string bytes;
    unsigned high_bits = 0;
    for (const unsigned char byte : text) {
        if (byte >= 0xC0U) {
            high_bits = (byte & 0x03U) << 6U;
        } else {
            bytes += static_cast<char>(byte >= 0x80U ? high_bits | (byte & 0x3FU) : byte);
        }
    }
    return bytes;
}

Json convert_strings(const Json& value, std::string (*convert)(const std::string&), int depth = 0) {
    if (value.is_string()) {
        return convert(value.get_ref<const std::string&>());
    }
    if (!value.is_structured()) {
        return value;
    }
    Json converted(value.type());
    for (auto item = value.begin(); item != value.end() && depth < depth_limit; ++item) {
        Json& slot = value.is_array() ? converted[converted.size()] : converted[convert(item.key())];
        slot = convert_strings(*item, convert, depth + 1);
    }
    return converted;
}

}  // namespace

std::string encode(const Json& value) {
    return convert_strings(value, widen).dump(-1, ' ', true);
}

std::optional<Json> decode(std::string_view text) {
    const Json value = Json::parse(text, nullptr, false);
    if (value.is_discarded()) {
        return std::nullopt;
    }
    return std::make_optional(convert_strings(value, narrow));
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
