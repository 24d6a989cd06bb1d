#include "libraries/binaries.hpp"

#include <algorithm>

#include "batch/fate.hpp"
#include "batch/value.hpp"
#include "core/files.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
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

// The script may have loaded the same module.
Strings only_ours(Strings folders, const Environment& environment) {
    std::erase_if(folders, [ours = noted_folders(environment)](const std::string& one) {
        return !contains(ours, one);
    });
    return folders;
}

batch::OtherProgram own_program(const Job& job, const Environment& environment) {
    return {job.program.path, job.program.environment(environment), job.program.directory};
}

bool starts_without(loader::System& system, const batch::OtherProgram& program, const Strings& folders) {
    return !loader::Process(system, without(program.environment, folders), program.directory)
                .start(program.path);
}

bool needs_any(loader::System& system, const batch::OtherProgram& program, Strings folders) {
    folders = only_ours(std::move(folders), program.environment);
    return starts_without(system, program, {}) && !starts_without(system, program, folders);
}

// The fewest of ours without which the program starts, if it does not with them.
Strings folders_in_way(loader::System& system, batch::OtherProgram program, const Strings& ours) {
    const auto starts = [&](const Strings& dropped) { return starts_without(system, program, dropped); };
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
    folders = only_ours(std::move(folders), environment);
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

bool is_binary(const Job& job) {
    return job.program.kind == program::Kind::unknown && !job.program.path.empty() &&
           job.system().file(job.program.path).usable();
}

bool binary_starts(const Job& job, const Environment& environment) {
    return starts_without(job.system(), own_program(job, environment), {});
}

Strings folders_in_way_of_binary(const Job& job, const Environment& environment) {
    const Strings ours = is_binary(job) ? noted_folders(environment) : Strings{};
    if (ours.empty()) {
        return {};
    }
    const batch::OtherProgram own = own_program(job, environment);
    Strings all = folders_in_way(job.system(), own, ours);
    for (const std::string& word : batch::from(batch::programs_among(job.request.command), 1)) {
        const std::string path = find_program(word, own.environment, own.directory).value_or("");
        const Strings folders = folders_in_way(job.system(), {path, own.environment, own.directory}, ours);
        if (!folders.empty() && !needs_any(job.system(), own, folders)) {
            add_new(all, folders);
        }
    }
    return all;
}

Strings folders_in_way_of_script(const Job& job, const std::vector<Job>& pythons) {
    const batch::Reading& reading = job.reading.value();
    const std::vector<batch::OtherProgram>& programs = reading.other_programs;
    Strings all;
    for (const batch::OtherProgram& program : programs) {
        const Strings folders = folders_in_way(job.system(), program, noted_folders(program.environment));
        const auto is_for_python = [&](const Job& python) { return is_vital(job, python, folders); };
        const auto is_for_binary = [&](const batch::OtherProgram& other) {
            return needs_any(job.system(), other, folders) &&
                   !batch::may_be_left_out(reading, static_cast<std::size_t>(&other - programs.data()));
        };
        if (!folders.empty() && std::ranges::none_of(pythons, is_for_python) &&
            std::ranges::none_of(programs, is_for_binary)) {
            add_new(all, folders);
        }
    }
    return all;
}

}  // namespace torch_env::libraries
