#include "submission/login.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "core/files.hpp"
#include "nested/script_commands.hpp"
#include "pipeline/flow.hpp"
#include "program/activation.hpp"

namespace torch_env::submission {
namespace {

bool logs_in_with_bash(const Environment& environment) {
    // Where the account is in a directory service that this program cannot ask, the variable has to do.
    const passwd* const account = getpwuid(getuid());  // NOLINT(concurrency-mt-unsafe)
    return file_name(account != nullptr ? account->pw_shell : environment.get("SHELL")) == "bash";
}

}  // namespace

std::optional<Environment> environment_at_login(const Job& here, const Submitted& submitted,
                                                const facts::Kind& kind) {
    const Environment& own = here.request.environment;
    if (!submitted.passed_to_login || kind.presumed_shared || !logs_in_with_bash(own)) {
        return std::nullopt;
    }
    Request request = here.request;
    request.profile.reset();
    request.named_environment.clear();
    request.script.reset();
    request.task.asked.clear();
    request.command = {"/bin/bash", "-l", "-c", "python3 --version"};
    request.directory = own.get("HOME");
    request.environment = Environment({{"PATH", "/usr/local/bin:/usr/bin:/bin"}, {"SHELL", "/bin/bash"}});
    for (const char* name : {"HOME", "USER", "LOGNAME"}) {
        request.environment.apply({{name, own.find(name)}});
    }
    Job login(*here.session, here.session->here, std::move(request));
    nested::read_commands(login, pipeline::prepare_command);

    const batch::Reading& reading = login.reading.value();
    if (!reading.is_complete() || reading.commands.size() != 1 || login.commands.empty() ||
        std::ranges::any_of(reading.commands[0].unknown_variables, program::steers_python) ||
        !SharedFiles(here, kind).doubt_about_reading(login.commands[0], reading).empty()) {
        return std::nullopt;
    }
    Environment environment = reading.commands[0].environment;
    for (const auto& [name, value] : own.variables()) {
        if (name.starts_with("SLURM_") || contains(*submitted.passed_to_login, name)) {
            environment.set(name, value);
        }
    }
    return environment;
}

}  // namespace torch_env::submission
