#include "program/trial.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "core/files.hpp"
#include "program/probe.hpp"

namespace torch_env::program {
namespace {

// TMPDIR comes last, since it is often inside the user's own folders.
Result<std::string> make_scratch_folder(const Environment& environment) {
    for (const std::string& parent :
         Strings{"/tmp", "/dev/shm", environment.find("TMPDIR").value_or("/tmp")}) {
        if (std::string folder = parent + "/torch-env-trial.XXXXXX"; mkdtemp(folder.data()) != nullptr) {
            return folder;
        }
    }
    return system_failure("a temporary folder for the trial", errno);
}

// ld.so counts these from the working directory, which the trial leaves.
void anchor_library_path(Environment& environment, const std::string& directory) {
    const std::string value = environment.get("LD_LIBRARY_PATH");
    if (value.empty()) {
        return;
    }
    Strings folders = split(value, ':', Empty::keep);
    for (std::string& folder : folders) {
        folder = folder.starts_with('$') ? folder : join_path(directory, folder.empty() ? "." : folder);
    }
    environment.set("LD_LIBRARY_PATH", join(folders, ":"));
}

// Importing mpi4py must not take this task's place among the ranks, and wait for the others.
void leave_ranks(Environment& environment) {
    for (const auto& variable : Environment::Variables(environment.variables())) {
        if (variable.first.starts_with("PMI_") || variable.first.starts_with("PMIX_")) {
            environment.unset(variable.first);
        }
    }
    environment.set("MPI4PY_RC_INITIALIZE", "0");
}

}  // namespace

Result<ProcessOutcome> run_trial(const Program& program, const Interpreter& interpreter,
                                 const Environment& environment, std::string_view name,
                                 const Strings& arguments, Deadline deadline) {
    const Result<std::string> scratch = make_scratch_folder(environment);
    if (!scratch) {
        return failure(scratch.error());
    }
    Strings words = interpreter.path;
    if (!interpreter.torch || parent_path(interpreter.torch->folder) != interpreter.script_folder) {
        std::erase(words, interpreter.script_folder);
    }
    words.insert(words.begin(), {*scratch, interpreter.torch ? interpreter.torch->folder : ""});
    words.emplace_back();
    words.insert(words.end(), arguments.begin(), arguments.end());
    ProcessRequest request =
        probe_request(program, environment, fmt::format("torch_env_probe.{}", name), name, words);
    anchor_library_path(request.environment, program.directory);
    leave_ranks(request.environment);
    Result<ProcessOutcome> outcome = run_process(request, deadline);
    std::error_code ignored;
    std::filesystem::remove_all(*scratch, ignored);
    return outcome;
}

}  // namespace torch_env::program
