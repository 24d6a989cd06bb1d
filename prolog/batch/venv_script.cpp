// What sourcing a venv's bin/activate would do, beyond activating it.
#include <algorithm>

#include "batch/activation.hpp"
#include "batch/shell.hpp"

namespace torch_env::batch {

VenvScript read_venv_script(const std::string& file, Environment environment) {
    // So that the script finds no other venv to leave.
    environment.apply({{"VIRTUAL_ENV", std::nullopt}, {"_OLD_VIRTUAL_PATH", std::nullopt}});
    const Start start{.environment = environment, .directory = "/"};
    const auto unknown = [](const auto&, const Environment&) -> Result<Effect> { return failure(Error{}); };
    const Tools tools{unknown, unknown};
    Progress progress{start, tools};
    progress.reading.events.emplace_back();
    Shell shell = new_shell({&progress, Variables(environment, false), start.directory});
    for (const char* name : {"_OLD_VIRTUAL_PATH", "_OLD_VIRTUAL_PYTHONHOME", "_OLD_VIRTUAL_PS1"}) {
        shell.variables.set(name, {});
    }
    // uv's script tests that it is sourced, and not run.
    shell.variables.set("0", {{Value("bash")}});

    VenvScript read;
    for (const Shell& way : source(shell, {".", file})) {
        const Value folder = way.variables.value("VIRTUAL_ENV");
        read.made_at = folder.is_known() ? folder.raw() : read.made_at;
        const auto is_added = [&](const std::string& name) {
            const std::optional<Value> value = way.variables.passed_on(name);
            const bool is_usual = name == "PATH" ? value == folder + "/bin:" + shell.variables.value("PATH")
                                                 : name.starts_with("VIRTUAL_ENV") || name == "PS1";
            return !is_usual && value != shell.variables.passed_on(name);
        };
        read.is_edited = read.is_edited || way.lost || way.directory != shell.directory ||
                         !way.changes.is_empty() ||
                         std::ranges::any_of(way.variables.differences(shell.variables), is_added);
    }
    read.is_edited = read.is_edited || !progress.reading.is_complete();
    return read;
}

}  // namespace torch_env::batch
