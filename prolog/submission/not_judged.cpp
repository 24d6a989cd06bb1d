#include "submission/not_judged.hpp"

#include <utility>

#include "core/files.hpp"
#include "job/command_text.hpp"
#include "nested/script_commands.hpp"
#include "program/python_line.hpp"
#include "program/shebang.hpp"

namespace torch_env::submission {
namespace {

constexpr std::string_view in_short_job = "run `torch-env check` in a short job";

std::string_view remedy_for(batch::Unjudged::Reason reason, const Request& request) {
    using Reason = batch::Unjudged::Reason;
    switch (reason) {
        case Reason::unknown_value:
            return request.script && batch::looks_for_own_folder(request.script->text)
                       ? "go by $SLURM_SUBMIT_DIR, since in a job $0 is Slurm's copy of the script, in "
                         "another folder"
                       : "spell that out in the script";
        case Reason::changed_files:
            return "install and copy the code before you submit";
        case Reason::unread_lines:
            return "write that line more plainly, or do it before you submit";
        case Reason::module:
            return "set the environment up before you submit, and leave the line out";
        case Reason::container:
            return "load the runtime's module in the script";
        case Reason::bad_script:
            return "make it a script that bash runs to its end";
        case Reason::limit:
            return "split the script";
        default:
            return "start Python on a line of its own, or under a plain srun";
    }
}

// An installed module, or a tool that does not use torch itself, may be there to run the script that it is
// handed.
bool hands_script_on(const Job& command) {
    const program::Target& target = command.program.target;
    const program::Interpreter* const python = command.working_interpreter();
    const bool is_tool = target.type == program::Target::Type::module ||
                         (target.type == program::Target::Type::script && !target.text.ends_with(".py"));
    const auto is_script = [&command](const std::string& word) {
        return word.ends_with(".py") && exists(join_path(command.program.directory, word));
    };
    return is_tool && !command.program.launcher && python != nullptr && !python->script.manages_packages &&
           (python->script.import_of("torch") == nullptr ||
            (target.type == program::Target::Type::module && python->script.files.empty())) &&
           std::ranges::any_of(target.arguments, is_script);
}

}  // namespace

NotChecked to_be_told(std::string what, const program::Place& place, const std::string& why,
                      std::string_view remedy) {
    return {
        std::move(what),
        nested::at_line(place, remedy.empty() ? why : fmt::format("{}; to have it checked, {}", why, remedy)),
        false};
}

NotChecked unconfirmed(const Finding& finding, const Job& command, const std::string& doubt) {
    return finding.is_grave()
               ? to_be_told(finding.id, command.line.place,
                            fmt::format("on this host, {}, but {}", finding.summary, doubt), in_short_job)
               : NotChecked{finding.id, doubt};
}

NotChecked python_not_judged(const Job& command, const std::string& why) {
    return to_be_told("python", command.line.place, why,
                      command.program.kind == program::Kind::container
                          ? "see `torch-env explain container.image`"
                          : "name an environment's own python by its path");
}

std::vector<NotChecked> gaps_of(const Job& command, std::vector<NotChecked> gaps) {
    for (NotChecked& gap : gaps) {
        const bool is_withheld = command.withheld.may_change_variables() && contains(gap.what, ".");
        gap.expected = true;
        if (is_withheld) {
            gap = to_be_told(gap.what, command.line.place, gap.reason, "load the modules before you submit");
        } else if (gap.what == "python") {
            gap = python_not_judged(command, gap.reason);
        }
    }
    if (const auto& launcher = command.program.launcher; launcher && !launcher->worker) {
        gaps.push_back(to_be_told("script", command.line.place,
                                  fmt::format("what {} starts is not known to be Python", launcher->name),
                                  "give it a module, or a file whose name ends in .py"));
    }
    if (hands_script_on(command)) {
        gaps.push_back(to_be_told("script", command.line.place,
                                  fmt::format("the script that {} is handed is not read",
                                              program::tool_name(command.program.target)),
                                  "run `torch-env check -- python SCRIPT`"));
    }
    return gaps;
}

NotChecked python_not_started(const Job& command) {
    if (command.interpreter && command.interpreter->failure->type == program::StartFailure::Type::not_asked) {
        return python_not_judged(command, command.interpreter->failure->detail);
    }
    return to_be_told("python", command.line.place, "the job's Python does not start on this host",
                      in_short_job);
}

NotChecked not_examined(const Job& job, const Submitted& submitted, bool is_hidden) {
    if (is_hidden) {
        return may_run_python(job.request, submitted)
                   ? to_be_told("python", {}, submitted.unexamined, submitted.remedy)
                   : NotChecked{"python", submitted.unexamined};
    }
    const program::Program& program = job.program;
    if (program.interactive || submitted.interactive || !may_run_python(job.request, submitted)) {
        return {"python", program.reason};
    }
    if (mentions_python(job.request.command)) {
        return to_be_told("python", {}, program.reason, "make Python the command itself");
    }
    // A binary that names no Python is taken at its word.
    return program.path.empty() || program::has_shebang(program.path)
               ? to_be_told("python", {}, program.reason, in_short_job)
               : NotChecked{"python", program.reason};
}

Findings combine_for_submitter(const Job& job, const std::vector<Findings>& of_each,
                               const std::string& doubt) {
    Findings all = nested::combine_commands(job, of_each);
    const batch::Unjudged* const first = nested::first_unjudged(job.reading.value());
    for (NotChecked& gap : all.not_checked) {
        const auto has_it = [&gap](const Findings& own) {
            return std::ranges::count(own.not_checked, gap) > 0;
        };
        if (gap.what != "batch" && std::ranges::none_of(of_each, has_it)) {
            gap = to_be_told(gap.what, {}, gap.reason, "install or make what Python needs before you submit");
        } else if (gap.what == "batch" && first != nullptr &&
                   // Beside a Python program that is judged, another program is no sign of more.
                   (first->is_python || first->reason != batch::Unjudged::Reason::other_program ||
                    std::ranges::all_of(job.commands, nested::is_snippet))) {
            gap = to_be_told(gap.what, {}, gap.reason, remedy_for(first->reason, job.request));
        }
    }
    for (Finding& finding : std::exchange(all.found, {})) {
        if (doubt.empty() || !check_of(finding).is_before_python) {
            all.add(std::move(finding));
        } else if (finding.is_grave() || job.commands.empty()) {
            all.not_checked.push_back(
                to_be_told(finding.id, {},
                           fmt::format("{}: on this host, {}, but {}", finding.evidence.front().value,
                                       finding.summary, doubt),
                           in_short_job));
        }
    }
    return all;
}

void tell_only_one(Findings& findings, const Policy& policy) {
    bool is_told = std::ranges::any_of(findings.found, [&](const Finding& finding) {
        return severity_of(finding, policy) == Severity::error;
    });
    for (NotChecked& gap : findings.not_checked) {
        gap.expected = gap.expected || is_told || policy.skips_check(gap.what);
        is_told = is_told || !gap.expected;
    }
}

}  // namespace torch_env::submission
