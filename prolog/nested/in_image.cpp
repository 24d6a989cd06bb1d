#include "nested/in_image.hpp"

#include "batch/value.hpp"
#include "container/entry.hpp"
#include "container/way_in.hpp"
#include "core/files.hpp"
#include "job/cpu_step.hpp"
#include "nested/script_commands.hpp"
#include "nested/script_in_image.hpp"
#include "packages/program.hpp"
#include "program/confirm.hpp"
#include "program/pasting.hpp"
#include "program/scratch.hpp"
#include "torch/fit.hpp"

namespace torch_env::nested {
namespace {

std::optional<container::Invocation> invocation_of(const program::Program& program) {
    const program::Container own = program.container.value_or(program::Container{});
    const auto invocation = is_one_of(own.runtime, "apptainer singularity")
                                ? container::read_invocation(own.arguments)
                                : std::nullopt;
    return invocation && invocation->verb != "shell" ? invocation : std::nullopt;
}

InImage left_outside(const std::string& reason) {
    return {{{}, {{"python", reason}}}};
}

// The paths, as the container has them, that decide what Python finds.
Strings paths_read(const program::Program& program, const program::Interpreter* python) {
    Strings paths{join_path(program.directory, parent_path(python != nullptr ? program.path : program.name))};
    if (python != nullptr) {
        std::ranges::copy(python->path, std::back_inserter(paths));
        for (const program::Problem& problem : python->script.problems) {
            paths.push_back(join_path(program.directory, problem.place.file));
        }
    }
    return paths;
}

// Of those that a runtime or its site may bind under their own names, such as the home folder.
bool may_be_the_hosts(const std::string& path) {
    const std::string top = split(path + "/.", '/').front();
    return !is_one_of(top, ". usr bin sbin lib lib64 opt etc") && exists('/' + top);
}

// Those of this host behind them. Nothing if a bind that was left out may hold one.
std::optional<Strings> paths_outside(const Strings& paths, const container::WayIn& way) {
    Strings outside = way.overlays;
    outside.push_back(way.image);
    for (const std::string& path : paths) {
        bool is_bound = false;
        for (const auto& [source, destination] : way.binds) {
            const bool holds = is_inside(path, destination);
            if (!holds && parent_path(destination) != path) {
                continue;
            }
            if (source.empty()) {
                return std::nullopt;
            }
            outside.push_back(holds ? source + path.substr(std::min(destination.size(), path.size()))
                                    : source);
            is_bound = is_bound || holds;
        }
        if (!is_bound && may_be_the_hosts(path)) {
            outside.push_back(path);
        }
    }
    return outside;
}

Fix bind_fix(const std::string& path) {
    return {"--bind " + program::path_word(is_directory(path) ? path : parent_path(path)), false,
            "the container does not see it"};
}

// The checks know nothing of images: their fixes are for an environment that can be changed.
void suit_to_image(Finding& finding, const container::WayIn& way, const container::Located& located) {
    const program::Program& program = located.program;
    const std::string enter =
        fmt::format("{} exec {}", file_name(way.runtime_line.front()), program::path_word(way.image));
    finding.evidence.insert(finding.evidence.begin(), {"image", way.image});
    Strings unbound = located.unseen;
    if (packages::python_user_site == finding.id) {
        finding.fixes = {{"--env PYTHONNOUSERSITE=1", false, "add it before the image's name"}};
        return;
    }
    if (packages::script_missing == finding.id) {
        unbound = {join_path(way.environment.get("PWD"), program.python_code().text)};
    } else if (finding.id == packages::python_not_found) {
        unbound = {contains(program.name, "/") ? join_path(way.environment.get("PWD"), program.name) : ""};
        std::erase_if(unbound, [](const std::string& path) { return is_inside(path, "/usr"); });
        finding.fixes = {{enter + " sh -c 'command -v python python3'", false, "shows what the image has"}};
    } else if (packages::script_syntax != finding.id) {
        finding.fixes = {{fmt::format("{} {} -m pip list", enter, program::path_word(program.interpreter)),
                          false,
                          "shows what the image has; use another image, or add to this one's definition"}};
    }
    if (const auto path = std::ranges::find_if(unbound, exists); path != unbound.end()) {
        finding.fixes.insert(finding.fixes.begin(), bind_fix(*path));
        finding.cast_doubt("the nodes may bind more folders than this host");
    }
}

Result<program::Interpreter> ask_in_image(const Job& job, const packages::ProgramFacts& facts) {
    const Deadline& deadline = job.request.deadline;
    program::Interpreter python =
        program::ask_interpreter(facts.program, facts.environment, deadline.share(1.0 / 3));
    if (python.failure) {
        return failure(ErrorKind::other, "the image's Python does not answer on this host");
    }
    // As in conda, the packages are the image's own, and those in the home folder are strangers.
    if (python.kind == program::EnvironmentKind::system) {
        python.kind = program::EnvironmentKind::conda;
    }
    if (job.request.confirm) {
        python.script = program::confirm_imports(
            facts.program, python, facts.environment,
            packages::suspect_packages({facts.program, &python, facts.environment, facts.platform},
                                       job.lua()),
            deadline.share(0.5));
    }
    return python;
}

void suit_to_script(Finding& finding, const container::WayIn& way) {
    // The job's own script adds its line.
    for (Evidence& line : finding.evidence) {
        line.key = line.key == run_at ? "run_inside_at" : line.key;
    }
    finding.evidence.insert(finding.evidence.begin(), {"image", way.image});
    for (Fix& fix : finding.fixes) {
        fix.verified = false;
        fix.remark = fmt::format("in the container{}{}", fix.remark.empty() ? "" : "; ", fix.remark);
    }
}

InImage evaluate_script(const Job& job, const container::WayIn& way) {
    Result<ScriptInImage> script = ask_about_script(way, job);
    if (!script) {
        return left_outside(script.error().message);
    }
    Strings paths = script->present;
    std::ranges::copy(script->absent, std::back_inserter(paths));
    const auto places = paths_outside(paths, way);
    if (!places) {
        return left_outside("a folder that the container binds is not there yet");
    }
    if (std::ranges::any_of(*places,
                            [&job](const std::string& path) { return job.line.changes.touches(path); })) {
        return left_outside("an earlier line may install or write what the container reads");
    }
    InImage result{std::move(script->findings), *places};
    const auto unbound = std::ranges::find_if(
        script->absent, [](const std::string& path) { return may_be_the_hosts(path) && exists(path); });
    for (Finding& finding : result.findings.found) {
        suit_to_script(finding, way);
        if (unbound != script->absent.end()) {
            finding.fixes.insert(finding.fixes.begin(), bind_fix(*unbound));
            finding.cast_doubt("the nodes may bind more folders than this host");
        }
    }
    for (NotChecked& gap : result.findings.not_checked) {
        gap = {"python", "in the container, " + gap.reason};
    }
    return result;
}

}  // namespace

bool enters_image(const program::Program& program) {
    return invocation_of(program).has_value();
}

InImage evaluate_in_image(const Job& job) {
    const Deadline& deadline = job.request.deadline;
    const program::Scratch scratch(job.environment);
    const container::Surroundings around{
        job.program.path,
        job.program.environment(job.environment),
        job.program.directory,
        scratch.path(),
        deadline.share(1.0 / 3),
        [](const std::string& word) { return batch::Value::from_shown(word).is_known(); },
        [&job](const std::string& path) { return job.line.changes.touches_inside(path); }};
    if (scratch.path().empty() || !is_one_of(file_name(around.runtime), "apptainer singularity")) {
        return left_outside(job.program.reason);
    }
    Result<container::WayIn> way = container::find_way_in(invocation_of(job.program).value(), around);
    const Result<std::optional<container::Located>> sought =
        way.and_then([&](const container::WayIn& found) { return container::locate(found, around); });
    if (!sought) {
        return left_outside(sought.error().message);
    }
    const std::optional<container::Located>& located = *sought;
    if (!located) {
        return evaluate_script(job, *way);
    }
    // What is active outside says nothing of the image.
    way->environment.apply({{"VIRTUAL_ENV", std::nullopt}, {"CONDA_PREFIX", std::nullopt}});
    packages::ProgramFacts facts{located->program, nullptr, way->environment, job.platform};
    const Result<program::Interpreter> python = facts.program.kind == program::Kind::python
                                                    ? ask_in_image(job, facts)
                                                    : Result<program::Interpreter>();
    if (!python) {
        return left_outside(python.error().message);
    }
    facts.interpreter = facts.program.kind == program::Kind::python ? &*python : nullptr;
    Strings paths = paths_read(facts.program, facts.interpreter);
    std::ranges::copy(located->unseen, std::back_inserter(paths));
    const auto places = paths_outside(paths, *way);
    if (!places) {
        return left_outside("a folder that the container binds is not there yet");
    }
    if (const auto is_changed = [&job](const std::string& path) { return job.line.changes.touches(path); };
        std::ranges::any_of(*places, is_changed) ||
        changed_import(job.line, facts.program, *python, *places)) {
        return left_outside("an earlier line may install or write what Python imports");
    }
    InImage result{check_in_image(facts, job.lua()), *places};
    // The build's own files are out of reach, but its version may tell.
    if (const auto* torch = python->distribution("torch");
        torch != nullptr && torch->version.ends_with("+cpu") &&
        python->script.import_of("torch") != nullptr && job.platform &&
        !container::vendor_of(job.platform->stack).empty() && !is_meant_for_cpu(job)) {
        result.findings.add(
            {torch::torch_cpu_only, Basis::suspicion,
             fmt::format("the image's PyTorch {} is built for the CPU alone", torch->version)});
    }
    for (Finding& finding : result.findings.found) {
        suit_to_image(finding, *way, *located);
        if (facts.program.interactive) {
            finding.cast_doubt("the command is interactive");
        }
    }
    return result;
}

}  // namespace torch_env::nested
