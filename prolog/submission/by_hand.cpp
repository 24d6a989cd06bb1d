#include "submission/by_hand.hpp"

#include "core/files.hpp"
#include "program/pasting.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"
#include "submission/before_queue.hpp"
#include "submission/job_options.hpp"
#include "submission/submission.hpp"

namespace torch_env::submission {
namespace {

// Empty if it can be one, or is not meant as one.
std::string fault_of_job_script(const Request& request) {
    const std::string name = request.command.empty() ? "" : request.command.front();
    const std::string extension = to_lower(name.substr(std::min(name.rfind('.'), name.size())));
    if (name == "srun" || name == "sbatch" || name == "salloc") {
        return fmt::format("leave out {}, and name the job's own command or script", name);
    }
    const std::string path = join_path(request.directory, name);
    const std::string head = is_plain_file(path) ? read_file(path, 256).value_or("") : "";
    const std::string first_line = head.substr(0, head.find('\n'));
    const bool is_for_shell =
        first_line.find("#!") <= 3 && contains(replace_all(first_line, "\r", "") + ' ', "sh ");
    const bool is_program = find_program(name, request.environment, request.directory).has_value();
    if (is_for_shell ? is_program && !contains(name, "/")
                     : is_program || !is_one_of(extension, ".sh .sbatch .slurm .job")) {
        return "";
    }
    const Result<std::string> text =
        is_plain_file(path) ? read_file(path) : failure(ErrorKind::missing, "there is no file {}", name);
    if (!text) {
        return text.error().message;
    }
    if (text->starts_with("\xEF\xBB\xBF") || contains(*text, "\r\n")) {
        const program::Rewriting rewriting =
            program::rewrite_command(path, R"(sed '1s/^\xEF\xBB\xBF//; s/\r$//')");
        return fmt::format("{}{}, which sbatch refuses; fix: {}", name,
                           contains(*text, "\r\n") ? " has DOS line ends" : " begins with a byte order mark",
                           rewriting.command);
    }
    return text->starts_with("#!") ? "" : name + " does not begin with a #! line, which sbatch requires";
}

std::optional<BatchScript> shell_script_named(const Request& request) {
    // A bare name is the file here, as for sbatch, unless it is a command too.
    if (request.command.empty() ||
        (!contains(request.command.front(), "/") &&
         find_program(request.command.front(), request.environment, request.directory))) {
        return std::nullopt;
    }
    auto script = script_given(request, {});
    const bool is_for_shell = script && contains(script->text.substr(0, script->text.find('\n')), "sh") &&
                              !contains(script->text, "\r\n");
    return is_for_shell ? script : std::nullopt;
}

}  // namespace

Result<Submitted> read_job_script(Request& request, Given given) {
    if (const std::string fault = fault_of_job_script(request); !fault.empty()) {
        return failure(ErrorKind::invalid, fault);
    }
    const std::optional<BatchScript> script = shell_script_named(request);
    const slurm::Options options = script ? slurm::script_options(script->text) : slurm::Options{};
    request.command = script ? script_command(*script) : request.command;
    if (const std::string profile = slurm::option_of(options, "torch-env");
        !given.profile && !profile.empty() && to_lower(profile) != "none") {
        request.profile = profile;
        const bool is_for_other_nodes =
            !given.partition && !request.task.job_has_gpus && request.source.is_this_machine();
        for (const std::string& group : is_for_other_nodes ? Strings{"device", "driver"} : Strings{}) {
            if (!contains(request.skips, group)) {
                request.skips.push_back(group);
                request.reasons_to_skip[group] = "the script is for other nodes; ask with --partition";
            }
        }
    }
    const std::string mode(trim(slurm::option_of(options, "torch-check")));
    if (!mode.empty() && !parse_mode(mode)) {
        return failure(ErrorKind::invalid, "the script's --torch-check takes enforce, warn or off");
    }
    request.mode = request.mode ? request.mode : parse_mode(mode);
    if (!given.partition && options.contains("partition")) {
        request.task.partition = split(options.at("partition"), ',', Empty::keep).front();
    }
    std::ranges::copy(split(to_lower(slurm::option_of(options, "torch-skip")), ','),
                      std::back_inserter(request.skips));
    Submitted submitted = read_submission(request, options);
    submitted.script = script;
    // With no #SBATCH lines, the options may be meant for sbatch's command line.
    if (!options.empty()) {
        submitted.options["client"] = "sbatch";
        request.task.asked = submitted.options;
    }
    return submitted;
}

void add_verdict_on_options(pipeline::Outcome& outcome, const Submitted& submitted) {
    outcome.findings.add(check_job_options(outcome.job, submitted));
    outcome.verdict = decide(outcome.findings, outcome.job.policy());
}

Result<Verdict> verdict_for_partition(Session& session, Request request, Submitted submitted) {
    // With no #SBATCH lines there is no request to find fault with.
    if (submitted.options.empty()) {
        submitted.options["exclusive"] = "";
    }
    submitted.options["partition"] = request.task.partition;
    request.task = {.step = submitted.script ? slurm::Step::batch : slurm::Step::srun,
                    .partition = split(request.task.partition, ',', Empty::keep).front()};
    const Job here(session, session.here, std::move(request));
    Findings findings = evaluate_profile(here, submitted.options);
    if (!findings.has_grave()) {
        findings.add(evaluate_before_queue(here, submitted));
    }
    const auto gap = std::ranges::find(findings.not_checked, no_such_partition, &NotChecked::what);
    if (gap != findings.not_checked.end()) {
        return failure(ErrorKind::invalid, gap->reason);
    }
    return decide(findings, here.policy());
}

}  // namespace torch_env::submission
