#include "node/cann.hpp"

#include "core/files.hpp"
#include "node/kernel_files.hpp"

namespace torch_env::node {

Cann read_cann(const Environment& environment) {
    Cann cann{.home = environment.find("ASCEND_HOME_PATH").value_or(environment.get("ASCEND_TOOLKIT_HOME"))};
    if (environment.has("ASCEND_HOME_PATH")) {
        for (const char* variable : {"ASCEND_OPP_PATH", "ASCEND_HOME_PATH"}) {
            cann.broken_variable = exists(environment.get(variable)) ? cann.broken_variable : variable;
        }
    }
    if (cann.home.empty()) {
        return cann;
    }
    const Strings parts = names_in(cann.home);
    for (const std::string& part : parts) {
        if (part.ends_with("-linux") && cann.version.empty()) {
            Fields about =
                read_fields(fmt::format("{}/{}/ascend_toolkit_install.info", cann.home, part), '=');
            cann.version = about["version"];
            cann.inner_version = about["innerversion"];
            cann.accepted_drivers = about["compatible_version"];
        }
    }
    for (const char* part : {"runtime", "compiler"}) {
        if (!parts.empty() && !contains(parts, part)) {
            cann.missing_parts.emplace_back(part);
        }
    }
    cann.has_python_compiler = is_directory(cann.home + "/python/site-packages/tbe");
    return cann;
}

}  // namespace torch_env::node
