#include "pipeline/site_default.hpp"

#include "pipeline/flow.hpp"
#include "program/packages.hpp"

namespace torch_env::pipeline {
namespace {

constexpr std::chrono::seconds longest_look{10};

bool imports_torch(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    if (python == nullptr || python->script.manages_packages) {
        return false;
    }
    const program::Script& script = python->script;
    const auto is_torch = [](const std::string& module) {
        return module.substr(0, module.find('.')) == "torch";
    };
    return job.program.launcher ||
           std::ranges::any_of(script.problems, is_torch, &program::Problem::subject) ||
           std::ranges::any_of(script.imports, [&](const program::Import& import) {
               return is_torch(import.name) || (python->torch && program::requires_torch(*python, import));
           });
}

}  // namespace

bool is_seen_to_use_torch(Session& session, Request request) {
    if (request.distributed || request.preflight.count() > 0) {
        return true;
    }
    request.runs = request.starts_task = false;
    request.deadline = request.deadline.capped(longest_look);
    const Job job = prepare(session, session.here, std::move(request));
    return imports_torch(job) || std::ranges::any_of(job.commands, imports_torch);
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
