#include "history/cause.hpp"

#include <array>

#include "core/files.hpp"
#include "facts/store.hpp"
#include "launch/checks.hpp"
#include "pipeline/flow.hpp"
#include "step/marks.hpp"
#include "submission/before_queue.hpp"
#include "submission/job_options.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::history {
namespace {

enum class Fit { none, kind, name };

Fit fit_of(const Finding& finding, const Output& output) {
    const std::string& error = output.last_error;
    const auto is_named = [&error](const std::string& name) {
        return name.size() > 2 && contains(error, name);
    };
    const bool is_of_kind = std::ranges::count(output.rests_on, check_of(finding).needs) > 0;
    if (is_named(finding.real_error) ||
        (is_of_kind && (is_named(finding.cause.needs) || is_named(file_name(finding.cause.file))))) {
        return Fit::name;
    }
    // A finding that names another culprit is not this error's.
    if (!output.lacked_module.empty() && check_of(finding).another_torch_mends) {
        return output.lacked_module == "torch" ? Fit::name : Fit::none;
    }
    return is_of_kind && finding.real_error.empty() && finding.cause.needs.empty() ? Fit::kind : Fit::none;
}

Findings judge_for_nodes(Session& session, const Request& request, const DeadJob& job) {
    return submission::evaluate_before_queue(Job(session, session.here, request), job.submitted);
}

Findings judge_for_this_host(Session& session, Request request, const DeadJob& job) {
    request.script = job.submitted.script;
    request.task.asked = job.submitted.options;
    const Job prepared = pipeline::prepare(session, session.here, std::move(request));
    Findings findings = pipeline::evaluate(prepared);
    findings.add(submission::check_job_options(prepared, job.submitted));
    return findings;
}

// Those that fit the output's error, or else all that would have refused the job.
std::vector<Finding> faults_of(const DeadJob& job) {
    Session session(job.request);
    if (job.request.command.empty() || !session.site) {
        return {};
    }
    const bool has_facts =
        !job.record.partition.empty() && !facts::Store(session.site->node_facts).entries().empty();
    // Only under a profile is a torch held against the nodes' devices.
    Request with_profile = job.request;
    with_profile.profile = job.request.profile.value_or("auto");
    std::vector<std::function<Findings()>> ways{
        [&] { return judge_for_this_host(session, job.request, job); }};
    if (has_facts) {
        ways.insert(ways.begin(), [&] { return judge_for_nodes(session, job.request, job); });
        ways.emplace_back([&] { return judge_for_nodes(session, with_profile, job); });
    }
    std::vector<Finding> grave;
    for (const auto& way : ways) {
        std::vector<Finding> faults = way().found;
        std::erase_if(faults, [](const Finding& finding) { return !finding.is_fault(); });
        if (&way == &ways.front()) {
            std::ranges::copy_if(faults, std::back_inserter(grave), &Finding::is_grave);
        }
        const auto fit = [&job](const Finding& finding) { return fit_of(finding, job.output); };
        const Fit best = faults.empty() ? Fit::none : fit(std::ranges::max(faults, {}, fit));
        std::erase_if(faults, [&](const Finding& finding) { return fit(finding) != best; });
        if (best != Fit::none) {
            return faults;
        }
        if (job.output.rests_on.empty()) {
            break;
        }
    }
    return grave;
}

struct Ending {
    std::string_view states;
    const char* cause;
    const char* words;
};

constexpr std::array<Ending, 6> endings{{
    {"PENDING RUNNING CONFIGURING SUSPENDED REQUEUED", "none", "has not ended"},
    {"TIMEOUT DEADLINE", "time", "ran out of time; ask for more with --time"},
    {"OUT_OF_MEMORY", "memory", "ran out of memory; ask for more with --mem"},
    {"NODE_FAIL BOOT_FAIL", "node", "lost a node; submit it again"},
    {"PREEMPTED", "cancelled", "had to make way for another job"},
    {"CANCELLED", "cancelled", "was cancelled"},
}};

// By the last mark of ours there, unless that is of a move.
std::string refusal_in(const std::string& comment) {
    const std::size_t mark = comment.rfind(step::mark_start);
    const std::string id = mark == std::string::npos ? "" : step::id_in(comment.substr(mark));
    return contains(id, ".") ? id : "";
}

// Cut only after its secrets are out, since half of one would not be recognised.
std::string shown_error(const DeadJob& job) {
    constexpr std::size_t longest_shown = 400;
    return job.discreet.text(job.output.last_error).substr(0, longest_shown);
}

Explanation of_environment(const DeadJob& job, const std::string& subject) {
    const Output& output = job.output;
    std::vector<Finding> faults = faults_of(job);
    // A script goes on after a failed command, and ends as its last one does.
    const std::string& code = job.record.exit_code;
    const std::string death =
        code.empty() || !code.ends_with(":0") || is_one_of(code, "1:0 2:0 126:0 127:0 132:0")
            ? subject + " died of its environment"
            : fmt::format("{} ended with the code {}, after one of its commands had died of its environment",
                          subject, code);
    if (faults.empty() || fit_of(faults.front(), output) == Fit::none) {
        const char* const outlook = job.request.command.empty()
                                        ? "its command is not known, so try `torch-env check` on that"
                                        : "no check finds that fault here now";
        return {"environment", fmt::format("the last error of {} points to its environment, but {}: {}",
                                           subject, outlook, shown_error(job))};
    }
    for (Finding& finding : faults) {
        if (fit_of(finding, output) == Fit::name) {
            std::erase_if(finding.evidence, [&](const Evidence& evidence) {
                return evidence.value == finding.doubt || evidence.value == finding.real_error;
            });
        }
        finding.evidence.push_back({"its_log_says", shown_error(job)});
    }
    return {"environment", death, faults};
}

}  // namespace

Explanation explain_death(const DeadJob& job) {
    const Output& output = job.output;
    const std::string subject = job.record.name.empty() ? "the job" : "job " + job.record.name;
    // A step may lack memory while its job merely fails.
    const std::string state =
        !output.state.empty() && (job.record.state.empty() || output.state == "OUT_OF_MEMORY")
            ? output.state
            : job.record.state;
    const auto* const ending =
        std::ranges::find_if(endings, [&state](const Ending& one) { return is_one_of(state, one.states); });
    // Ranks that wait for one which has died use up the time limit.
    const bool may_have_hung = is_one_of(state, "TIMEOUT CANCELLED");
    if (ending != endings.end() && !(may_have_hung && !output.rests_on.empty())) {
        Explanation told{ending->cause, fmt::format("{} {}", subject, ending->words)};
        if (may_have_hung) {
            std::ranges::copy_if(faults_of(job), std::back_inserter(told.findings), launch::is_about_ranks);
            told.sentence = told.findings.empty() ? told.sentence : subject + " hung until it was stopped";
            told.cause = told.findings.empty() ? told.cause : "environment";
        }
        return told;
    }
    if (!output.refusal.empty()) {
        return {"environment",
                fmt::format("{} was refused for {}", subject, output.refused_for),
                {},
                output.refusal};
    }
    if (!output.rests_on.empty()) {
        return of_environment(job, subject);
    }
    // srun keeps no output, but the refusal has left its id.
    if (const std::string id = refusal_in(job.record.comment);
        !id.empty() && output.files.empty() && state != "COMPLETED") {
        return {"environment",
                fmt::format("{} was refused for {}; see `torch-env explain {}`", subject, id, id)};
    }
    const std::string error = shown_error(job);
    if (output.lacked_memory) {
        return {"memory", fmt::format("{} ran out of memory: {}", subject, error)};
    }
    if (state == "COMPLETED") {
        return {"none", subject + " ended well" + (error.empty() ? "" : ", though its output has: " + error)};
    }
    std::vector<Finding> faults = faults_of(job);
    if (!faults.empty() && (error.empty() || fit_of(faults.front(), output) != Fit::none)) {
        return {"environment", subject + " cannot have worked, as things stand now", faults};
    }
    if (job.record.exit_code == fmt::format("0:{}", exit_code::signal_for(exit_code::refused))) {
        return {"environment",
                subject + " was refused on a node; the reason went to srun's terminal or --output"};
    }
    if (job.record.exit_code == fmt::format("{}:0", exit_code::refused) && error.empty()) {
        return {"unknown", subject +
                               " ended with the code 78; if torch-env refused it, the reason went to srun's "
                               "terminal or --output"};
    }
    if (contains(error, "Segmentation fault")) {
        return {"unknown", subject + " crashed, and no fault of its environment is found: " + error};
    }
    if (!error.empty()) {
        return {"program", subject + " died of the program's own error: " + error};
    }
    return {"unknown",
            fmt::format(
                "{} {}, and {}", subject,
                job.record.exit_code.empty() ? "has ended" : "ended with the code " + job.record.exit_code,
                output.files.empty()
                    ? "no output of it was found; name that file too, or try `torch-env check` on its command"
                    : "the end of its output shows no error")};
}

}  // namespace torch_env::history
