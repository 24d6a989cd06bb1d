// The vendors' facts that age, from lua/torch_env/data.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/lua.hpp"
#include "core/version.hpp"

namespace torch_env::node {

inline Version version_in(const Json& text) {
    return Version::of(text.get<std::string>());
}

// A site's additions can have any shape.
template <class Read>
auto read_tables(Lua& lua, const std::string& name, Read read) -> Result<decltype(read(Json()))> try {
    return lua.data(name).map(read);
} catch (const Json::exception& error) {
    return failure(ErrorKind::invalid, "the table {} has an entry of the wrong form: {}", name, error.what());
}

}  // namespace torch_env::node
