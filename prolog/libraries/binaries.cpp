#include "libraries/binaries.hpp"

#include <algorithm>

#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "loader/process.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {
namespace {

Environment without(Environment environment, const Strings& folders) {
    for (const std::string& folder : folders) {
        environment.remove_entry("LD_LIBRARY_PATH", folder);
    }
    return environment;
}

Strings folders_in_way(const Environment& environment,
                       const std::function<bool(const Environment&)>& starts) {
    const Strings ours = noted_folders(environment);
    if (ours.empty() || starts(environment) || !starts(without(environment, ours))) {
        return {};
    }
    Strings dropped = ours;
    for (const std::string& folder : ours) {
        Strings fewer = dropped;
        std::erase(fewer, folder);
        if (starts(without(environment, fewer))) {
            dropped = fewer;
        }
    }
    return dropped;
}

// Code after -c is mostly a banner, without which the script may well do its work.
bool needs_any(const Job& python, const Strings& folders) {
    const auto torch = torch_at_hand(python);
    const auto loads = [&](const Environment& environment) {
        return torch::forecast(python.system(), *torch, {}, environment).faults.empty();
    };
    const program::Target::Type type = python.program.target.type;
    return torch && type != program::Target::Type::code && type != program::Target::Type::nothing &&
           !leaves_torch_alone(python) && loads(python.program_environment()) &&
           !loads(without(python.program_environment(), folders));
}

}  // namespace

Strings folders_in_way_of_binary(const Job& job, const Environment& environment) {
    return is_binary(job) ? folders_in_way(environment,
                                           [&job](const Environment& one) { return binary_starts(job, one); })
                          : Strings{};
}

Strings folders_in_way_of_script(const Job& job, const std::vector<Job>& pythons) {
    Strings all;
    for (const batch::OtherProgram& program : job.reading.value().other_programs) {
        const Strings folders = folders_in_way(program.environment, [&](const Environment& environment) {
            return !job.system().file(program.path).usable() ||
                   !loader::Process(job.system(), environment, program.directory).start(program.path);
        });
        if (!folders.empty() &&
            std::ranges::none_of(pythons, [&](const Job& python) { return needs_any(python, folders); })) {
            std::ranges::copy_if(folders, std::back_inserter(all),
                                 [&all](const std::string& folder) { return !contains(all, folder); });
        }
    }
    return all;
}

}  // namespace torch_env::libraries
