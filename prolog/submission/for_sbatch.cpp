#include "submission/for_sbatch.hpp"

#include "core/files.hpp"
#include "facts/store.hpp"
#include "report/text.hpp"
#include "slurm/candidates.hpp"
#include "slurm/plugstack.hpp"
#include "submission/before_queue.hpp"
#include "submission/without_facts.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::submission {
namespace {

SbatchAnswer left_unchecked(const std::string& why) {
    return {"not checked: " + why};
}

SbatchAnswer lack_of_plugin(const std::string& option, const slurm::Options& options) {
    return {
        fmt::format("this sbatch has no plugin, and so no --{}. Leave it out, and in the script start the "
                    "program with `torch-env run --env {} -- python ...`",
                    option, options.contains("torch-env") ? shell_quote(options.at("torch-env")) : "NAME")};
}

// Gives the request the plugin's configuration, which may be another installation's. False if that cannot be
// seen from here.
bool adopt_plugin_line(Request& request) {
    const slurm::PluginLine line = slurm::line_of_plugin(request.environment, slurm::Installation::any);
    request.config = line.config();
    if (request.config.empty()) {
        const std::string own = parent_path(line.plugin) + "/../../etc/torch-env/site.lua";
        request.config = exists(own) ? own : "/etc/torch-env/site.lua";
    }
    request.default_mode = line.mode().value_or(Mode::enforce);
    return line.is_ours();
}

SbatchAnswer answer_with(Findings findings, const Job& here, const slurm::SbatchCall& call) {
    for (Finding& finding : findings.found) {
        if (finding.is_grave() && slurm::is_wrapper(call.program)) {
            finding.cast_doubt(call.program + " is a script, and may change the job");
        }
    }
    Verdict verdict = decide(findings, here.policy());
    const bool is_refused = verdict.exit_code() == exit_code::refused;
    if (is_refused) {
        verdict.not_checked.clear();
    }
    report::Setting setting{.subject = "this job",
                            .home = here.request.environment.get("HOME"),
                            .help_desk = here.session->help_desk()};
    if (!here.request.profile) {
        setting.skip_option.clear();
    }
    // No node may look again, so the user hears of every gap.
    for (NotChecked& gap : verdict.not_checked) {
        gap.expected = false;
    }
    const std::string way_out = is_refused && !here.request.profile
                                    ? fmt::format("To submit it anyway, use {} itself.\n", call.program)
                                    : "";
    return {"", report::job_report(verdict, setting) + way_out, is_refused};
}

SbatchAnswer judge_request(Request request, const slurm::Options& options, const slurm::SbatchCall& call) {
    request.task = {.partition = split(slurm::option_of(options, "partition"), ',', Empty::keep).front()};
    request.task.step = slurm::Step::batch;
    Session session(request);
    if (!session.site) {
        return request.profile ? SbatchAnswer{} : left_unchecked(session.site.error().message);
    }
    const Submitted submitted = read_submission(request, options);
    const Job here(session, session.here, std::move(request));
    const bool has_facts = !facts::Store(session.site->node_facts).entries().empty();
    const auto& profile = here.request.profile;
    const bool is_left_to_plugin =
        profile && (has_facts || (!here.request.is_auto() && !here.find_profile(*profile)));
    if (is_left_to_plugin || here.policy().mode == Mode::off) {
        return {};
    }
    return answer_with(
        has_facts ? evaluate_before_queue(here, submitted) : evaluate_without_facts(here, submitted), here,
        call);
}

}  // namespace

SbatchAnswer judge_for_sbatch(const slurm::SbatchCall& call, Request request,
                              const PluginOptionReader& read_plugin_options) try {
    request.deadline = Deadline::in(time_to_judge);
    request.command = call.line.command;
    slurm::Options options = call.line.options;
    // Here "input" is the script on standard input, and not sbatch's --input.
    options["input"] = call.input;
    const std::optional<BatchScript> script = script_given(request, options);
    if (!script) {
        // sbatch itself says what is wrong with a file that is missing or has no #! line.
        return left_unchecked("sbatch is given no script that can be read here");
    }
    slurm::add_other_options(options, request.environment, script->text);
    options["client"] = "sbatch";
    if (const auto ours = options.lower_bound("torch-");
        ours != options.end() && ours->first.starts_with("torch-")) {
        if (!slurm::has_our_plugin(call.program, request.environment, request.deadline)) {
            return lack_of_plugin(ours->first, options);
        }
        if (!adopt_plugin_line(request) || !read_plugin_options(options, request)) {
            return {};
        }
    }
    if (const std::string foreign = slurm::foreign_option(options); !foreign.empty()) {
        return left_unchecked(foreign + " may change what the job runs");
    }
    if ((contains(script->text, "\n#PBS") || contains(script->text, "\n#BSUB")) &&
        !options.contains("ignore-pbs")) {
        return left_unchecked("sbatch obeys the script's #PBS or #BSUB lines, which are not followed");
    }
    return judge_request(std::move(request), options, call);
} catch (const std::exception& error) {
    return left_unchecked(error.what());
}

}  // namespace torch_env::submission
