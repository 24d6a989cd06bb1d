#include "core/json.hpp"

#include <nlohmann/json.hpp>

namespace torch_env {

Json parse_json(std::string_view text) {
    Json value = Json::parse(text, nullptr, false);
    if (value.is_discarded()) {
        return nullptr;
    }
    return value;
}

std::string dump_json(const Json& value, int indent) {
    return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace torch_env
