#include "pipeline/site_default.hpp"

#include "nested/script_commands.hpp"
#include "pipeline/flow.hpp"
#include "program/packages.hpp"
#include "program/skim.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::chrono::seconds longest_look{10};

bool imports_torch(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    if (python == nullptr || !python->torch || python->script.manages_packages) {
        return false;
    }
    return job.program.launcher ||
           std::ranges::any_of(python->script.imports, [&](const program::Import& import) {
               return import.certainty != program::Certainty::guarded &&
                      (import.name == "torch" || program::requires_torch(*python, import));
           });
}

bool lacks_torch(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    return python != nullptr &&
           std::ranges::any_of(python->script.problems, [](const program::Problem& problem) {
               return problem.type == program::Problem::Type::missing_import && problem.subject == "torch" &&
                      problem.certainty == program::Certainty::certain;
           });
}

}  // namespace

bool may_use_torch(Session& session, const Request& request) {
    Job job(session, session.here, request);
    job.program = program::identify(request.command, request.environment, request.directory);
    return job.program.kind == program::Kind::python
               ? program::may_import_torch(job.program, request.environment)
               : nested::is_shell_script(job);
}

bool is_seen_to_use_torch(Session& session, Request request) {
    request.runs = request.starts_task = request.confirm = false;
    request.seeks_torch = true;
    request.deadline = request.deadline.capped(longest_look);
    Job job = load_modules(session, session.here, std::move(request));
    if (nested::is_shell_script(job) || lacks_torch(job)) {
        finish_preparing(job);
    }
    const std::vector<Job> pythons = job.reading ? job.commands : std::vector{job};
    // With no torch, a script may be finding out whether there is one, or may have other work.
    const auto needs_torch = [](const Job& python) { return lacks_torch(python) && !python.line.is_tested; };
    return std::ranges::any_of(pythons, imports_torch) ||
           (!pythons.empty() && std::ranges::all_of(pythons, needs_torch) && evaluate(job).has_grave());
}

bool take_default(Session& session, Request& request, const std::string& value) {
    const Strings parts = split(value, ':', Empty::keep);
    Request taken = request;
    taken.profile = parts.front();
    taken.by_default = true;
    taken.mode = request.mode || parts.size() < 2 ? request.mode : parse_mode(parts.back());
    if (!session.site ||
        !(taken.is_auto() || Job(session, session.here, request).find_profile(parts.front()))) {
        return false;
    }
    request = std::move(taken);
    return true;
}

}  // namespace torch_env::pipeline
