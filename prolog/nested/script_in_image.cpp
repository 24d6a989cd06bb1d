#include "nested/script_in_image.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "batch/fate.hpp"
#include "container/own_program.hpp"
#include "core/files.hpp"
#include "core/ownership.hpp"
#include "nested/script_commands.hpp"
#include "packages/program.hpp"
#include "program/confirm.hpp"
#include "report/findings_json.hpp"

namespace torch_env::nested {
namespace {

// Libraries are left alone: the driver's are bound in only on a node.
Findings check_program_alone(const Job& command) {
    std::optional<program::Interpreter> python = command.interpreter;
    packages::ProgramFacts facts{command.program, nullptr, command.environment, std::nullopt};
    if (command.program.kind == program::Kind::python) {
        if (!python || python->failure) {
            return {{}, {{"python", "the Python in the container does not answer on this host"}}};
        }
        facts.interpreter = &*python;
        if (const Deadline& deadline = command.request.deadline; command.request.confirm) {
            python->script = program::confirm_imports(command.program, *python, command.environment,
                                                      packages::suspect_packages(facts, command.lua()),
                                                      deadline.share(0.5));
        }
    } else if (command.program.kind != program::Kind::not_found) {
        return {{}, {{"python", command.program.reason}}};
    }
    return check_in_image(facts, command.lua());
}

void add_paths_of(const Job& command, std::set<std::string>& paths) {
    const program::Program& program = command.program;
    const auto add = [&](const std::string& path) { paths.insert(join_path(program.directory, path)); };
    for (const std::string& folder :
         contains(program.name, "/") ? Strings{""} : command.environment.list("PATH")) {
        add(join_path(folder, program.name));
        if (join_path(folder, program.name) == program.path) {
            break;
        }
    }
    const program::Interpreter* const python = command.own_interpreter();
    if (python == nullptr) {
        return;
    }
    std::ranges::for_each(python->script.files, add);
    Strings folders = python->path;
    std::ranges::copy(command.environment.list("PYTHONPATH"), std::back_inserter(folders));
    Strings names{"torch", "sitecustomize"};
    for (const program::Problem& problem : python->script.problems) {
        const bool is_file = problem.type == program::Problem::Type::no_target &&
                             program.python_code().type == program::Target::Type::script;
        add(is_file ? program.python_code().text : problem.place.file);
        names.push_back(is_file ? "torch" : program::top_module(problem.subject));
    }
    for (const std::string& folder : folders) {
        for (const std::string& name : names) {
            add(join_path(folder, name));
            add(join_path(folder, name + ".py"));
        }
    }
}

// Whether no way through the script ends with status 0, if the commands with a proven fault fail.
bool must_fail(const Job& job, const std::vector<Findings>& of_each) {
    batch::Reading reading = job.reading.value();
    for (batch::Event& event : reading.events) {
        event.kind = event.kind == batch::Event::Kind::success ? batch::Event::Kind::anything : event.kind;
    }
    std::vector<batch::Judged> judged(reading.commands.size());
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        if (std::ranges::count(of_each[index].found, Basis::proof, &Finding::basis) > 0) {
            judged[job.commands[index].line.index].fault = batch::Judged::Fault::fails;
        }
    }
    return batch::is_doomed(reading, judged);
}

// The lines of a text after -c have no numbers that the user could find.
void forget_inline_lines(Job& job) {
    const auto forget = [](program::Place& place) { place.line = place.file.empty() ? 0 : place.line; };
    for (Job& command : job.commands) {
        forget(command.line.place);
    }
    for (batch::Unjudged& line : job.reading.value().unjudged) {
        forget(line.cause);
    }
    for (batch::Mistake& mistake : job.reading.value().mistakes) {
        forget(mistake.place);
    }
}

ScriptInImage judge_script(Job job) {
    if (!job.reading) {
        return {{{}, {{"python", "the command is neither Python nor a shell script"}}}};
    }
    forget_inline_lines(job);
    std::vector<Findings> of_each;
    std::set<std::string> paths(job.reading->places.begin(), job.reading->places.end());
    for (const Job& command : job.commands) {
        of_each.push_back(check_program_alone(command));
        add_paths_of(command, paths);
    }
    for (const batch::Mistake& mistake : job.reading->mistakes) {
        paths.insert(mistake.name.starts_with('/') ? mistake.name : "/");
    }
    const bool fails = must_fail(job, of_each);
    ScriptInImage result{combine_commands(job, std::move(of_each))};
    for (Finding& finding : result.findings.found) {
        finding.basis = finding.is_grave() && !fails ? Basis::policy : finding.basis;
    }
    for (const std::string& path : paths) {
        (exists(path) ? result.present : result.absent).push_back(path);
    }
    return result;
}

}  // namespace

Findings check_in_image(const packages::ProgramFacts& facts, Lua& lua) {
    Findings findings = packages::check_program(facts, lua);
    if (const auto& launcher = facts.program.launcher; launcher && !launcher->worker) {
        findings.not_checked.push_back(
            {"python", fmt::format("what {} starts is not known to be Python", launcher->name)});
    }
    std::erase_if(findings.found, std::not_fn(&Finding::is_fault));
    for (Finding& finding : findings.found) {
        const Needs needs = check_of(finding).needs;
        if (finding.is_grave() && needs != Needs::command && needs != Needs::imports) {
            finding.cast_doubt("the container gets the driver's libraries only on a node");
        }
    }
    return findings;
}

Result<ScriptInImage> ask_about_script(const container::WayIn& way, const Job& job) {
    const Deadline deadline = job.request.deadline.share(2.0 / 3);
    ProcessRequest request = container::own_program_inside(way, {"inside"});
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline.left());
    // A shell on the way in might call the exported functions, so they go by another road.
    std::map<std::string, std::string> functions;
    for (const auto& [name, value] : job.environment.variables()) {
        if (name.starts_with("BASH_FUNC_")) {
            functions[name] = value;
        }
    }
    request.input = dump_json({{"command", way.command},
                               {"functions", functions},
                               {"confirm", job.request.confirm},
                               {"ms", left.count() * 3 / 4}});
    const Result<ProcessOutcome> outcome = run_process(request, deadline);
    // The image's start-up files may have printed first.
    const Strings lines = split_lines(outcome && outcome->succeeded() ? outcome->output : "");
    const Json answer = parse_json(lines.empty() ? "" : lines.back());
    if (!answer.is_object()) {
        return container::not_started(outcome);
    }
    return ScriptInImage{report::findings_from(answer.at("findings")), answer.at("present"),
                         answer.at("absent")};
}

std::string answer_about_script(const std::string& question, Prepare prepare) {
    // Whoever owns them in the image, its /etc/profile and its wrappers are not the site's.
    count_everything_as_users_own();
    const Json asked = parse_json(question);
    Request request;
    request.command = asked.at("command").get<Strings>();
    request.confirm = asked.at("confirm");
    request.deadline = Deadline::in(std::chrono::milliseconds(asked.at("ms").get<int>()));
    request.environment = Environment::of_this_process();
    for (const auto& [name, value] : asked.at("functions").get<std::map<std::string, std::string>>()) {
        request.environment.set(name, value);
    }
    request.directory = real_path(".").value_or("/");
    request.config = shared_file("lua/torch_env/data/no_site.lua");
    request.bind = false;
    Session session(request);
    const ScriptInImage result = judge_script(prepare(session, session.here, request));
    const Json answer{{"findings", report::findings_notice(result.findings)},
                      {"present", result.present},
                      {"absent", result.absent}};
    return fmt::format("\n{}\n", dump_json(answer));
}

}  // namespace torch_env::nested
