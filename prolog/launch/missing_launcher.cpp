#include "launch/missing_launcher.hpp"

#include <algorithm>

#include "core/files.hpp"

namespace torch_env::launch {

void offer_launchers_module(const Job& job, Findings& findings) {
    const program::Program& program = job.program;
    const auto finding = std::ranges::find(findings.found, "python.not-found", &Finding::id);
    if (finding == findings.found.end() || !program.launcher || program.fault != program::Fault::missing) {
        return;
    }
    const program::Program python =
        program::python_on_path(program.environment(job.environment), program.directory);
    if (python.kind != program::Kind::python) {
        return;
    }
    const Deadline& deadline = job.request.deadline;
    const program::Interpreter asked =
        program::ask_interpreter(python, job.environment, deadline.capped(deadline.left() / 4));
    const std::string& module = program.launcher->module;
    const bool has_it = std::ranges::any_of(asked.path, [&module](const std::string& folder) {
        return exists(join_path(folder, replace_all(module, ".", "/") + ".py"));
    });
    if (has_it) {
        finding->fixes.insert(finding->fixes.begin(),
                              {fmt::format("{} -m {} ...", file_name(python.name), module), false,
                               fmt::format("in place of {}: the Python on PATH has it", program.name)});
    }
}

}  // namespace torch_env::launch
