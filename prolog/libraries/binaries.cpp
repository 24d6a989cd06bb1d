#include "libraries/binaries.hpp"

#include <algorithm>

#include "batch/fate.hpp"
#include "core/files.hpp"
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

// The fewest of ours without which the program starts, if it does not with them.
Strings folders_in_way(loader::System& system, batch::OtherProgram program, const Strings& ours) {
    const auto starts = [&](const Strings& dropped) {
        return !loader::Process(system, without(program.environment, dropped), program.directory)
                    .start(program.path);
    };
    if (ours.empty() || !system.file(program.path).usable()) {
        return {};
    }
    // A function that is missing would end it later, at the first call. But some never call theirs.
    program.environment.set("LD_BIND_NOW", "1");
    if (starts({})) {
        return {};
    }
    if (!starts(ours)) {
        program.environment.unset("LD_BIND_NOW");
    }
    if (starts({}) || !starts(ours)) {
        return {};
    }
    Strings dropped = ours;
    for (const std::string& folder : ours) {
        Strings fewer = dropped;
        std::erase(fewer, folder);
        if (starts(fewer)) {
            dropped = fewer;
        }
    }
    return dropped;
}

// Whether the script is sure to train with a torch that needs those, and so could not have worked without us.
bool is_vital(const Job& script, const Job& python, Strings folders) {
    const Environment environment = python.program_environment();
    // The script may have loaded the same module for it.
    std::erase_if(folders, [ours = noted_folders(environment)](const std::string& one) {
        return !contains(ours, one);
    });
    const auto torch = torch_at_hand(python);
    const auto loads = [&](const Strings& dropped) {
        return torch::forecast(python.system(), *torch, {}, without(environment, dropped)).faults.empty();
    };
    // Code after -c is mostly a banner, whose failure ends nothing.
    const program::Target::Type type = python.program.target.type;
    return torch && type != program::Target::Type::code && type != program::Target::Type::nothing &&
           !leaves_torch_alone(python) && loads({}) && !loads(folders) &&
           !batch::may_be_skipped(script.reading.value(), python.line.index);
}

void add_new(Strings& all, const Strings& more) {
    std::ranges::copy_if(more, std::back_inserter(all),
                         [&all](const std::string& one) { return !contains(all, one); });
}

}  // namespace

Strings folders_in_way_of_binary(const Job& job, const Environment& environment) {
    constexpr std::size_t most_words = 16;
    const Environment given = job.program.environment(environment);
    const Strings ours = is_binary(job) ? noted_folders(environment) : Strings{};
    const Strings& words = job.request.command;
    Strings all = folders_in_way(job.system(), {job.program.path, given, job.program.directory}, ours);
    // It may be a launcher, such as mpirun.
    for (std::size_t index = 1; !ours.empty() && index < std::min(words.size(), most_words); ++index) {
        if (const auto path = find_program(words[index], given, job.program.directory)) {
            add_new(all, folders_in_way(job.system(), {*path, given, job.program.directory}, ours));
        }
    }
    return all;
}

Strings folders_in_way_of_script(const Job& job, const std::vector<Job>& pythons) {
    Strings all;
    for (const batch::OtherProgram& program : job.reading.value().other_programs) {
        const Strings folders = folders_in_way(job.system(), program, noted_folders(program.environment));
        if (!folders.empty() && std::ranges::none_of(pythons, [&](const Job& python) {
                return is_vital(job, python, folders);
            })) {
            add_new(all, folders);
        }
    }
    return all;
}

}  // namespace torch_env::libraries
