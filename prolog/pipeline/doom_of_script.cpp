// Whether a command that cannot work dooms its script.
#include "core/combine.hpp"
#include "core/files.hpp"
#include "pipeline/flow.hpp"
#include "pipeline/script_commands.hpp"

namespace torch_env::pipeline {
namespace {

using TargetType = program::Target::Type;

// Empty for a command that is part of no script.
std::string line_text(const program::Place& place) {
    if (place.line == 0) {
        return "";
    }
    return place.file.empty() ? fmt::format("line {} of the job script", place.line)
                              : fmt::format("{}:{}", place.file, place.line);
}

// Not `python --version`, nor a line after -c that only prints.
bool does_real_work(const Job& command) {
    const program::Target& target = command.program.target;
    const auto mentions = [&target](const char* word) { return contains(target.text, word); };
    return command.program.kind != program::Kind::python || target.type == TargetType::script ||
           target.type == TargetType::module ||
           (target.type == TargetType::code &&
            (!mentions("print(") || mentions("open(") || mentions("write") || mentions("system") ||
             mentions("subprocess")));
}

// Whether an earlier command could produce what is missing.
bool may_be_made(const Finding& finding, const Job& script, const Job& command) {
    return check_of(finding).earlier_command_may_mend &&
           std::any_of(script.commands.data(), &command, does_real_work);
}

// What the script does with those of its commands that can work.
struct SoundWork {
    bool any = false;
    bool with_torch = false;
};

SoundWork sound_work(const Job& script, const std::vector<Findings>& of_each) {
    SoundWork work;
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        const Job& command = script.commands[index];
        const auto stops_it = [&](const Finding& finding) {
            return finding.is_grave() && !may_be_made(finding, script, command);
        };
        if (does_real_work(command) && std::ranges::none_of(of_each[index].found, stops_it)) {
            work.any = true;
            work.with_torch = work.with_torch || (command.interpreter && command.interpreter->torch);
        }
    }
    return work;
}

// Why the job may work all the same; empty if it cannot.
std::string doubt_about(const Finding& finding, const Job& command, const batch::Reading& reading,
                        SoundWork others) {
    if (command.line.tolerated) {
        return "the script goes on if this command fails";
    }
    if (command.program.interactive) {
        return "the command is interactive";
    }
    // A step that breaks policy is refused. Without srun, the command merely runs on the CPU.
    const bool really_fails = finding.basis == Basis::proof || command.line.through_srun;
    if (really_fails && command.line.ends_job) {
        return "";
    }
    if (!reading.is_complete()) {
        return "the script goes on, in a way that is not checked";
    }
    return (really_fails ? others.any : others.with_torch) ? "the script's other commands may work" : "";
}

Findings as_part_of_script(Findings own, const Job& script, const Job& command, SoundWork others) {
    Findings part{{}, std::move(own.not_checked)};
    for (Finding& finding : own.found) {
        const bool may_come = may_be_made(finding, script, command);
        if (may_come && check_of(finding).needs != Needs::imports) {
            part.not_checked.push_back(
                {finding.id, finding.summary + ", but an earlier command may make it"});
            continue;
        }
        if (const std::string line = line_text(command.line.place); !line.empty()) {
            finding.evidence.insert(finding.evidence.begin(), {"run_at", line});
        }
        if (!command.line.remark.empty()) {
            finding.evidence.push_back({"earlier", command.line.remark});
        }
        const std::string doubt = may_come ? "an earlier command may make it"
                                           : doubt_about(finding, command, script.reading.value(), others);
        if (!doubt.empty()) {
            finding.cast_doubt(doubt);
        }
        if (finding.basis != Basis::note) {
            part.add(std::move(finding));
        }
    }
    return part;
}

}  // namespace

Findings combine_commands(const Job& job, std::vector<Findings> of_each) {
    const SoundWork work = sound_work(job, of_each);
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        of_each[index] = as_part_of_script(std::move(of_each[index]), job, job.commands[index], work);
    }
    Findings all = combine(of_each, job.policy(), {.basis = false}).findings;
    if (job.reading && !job.reading->is_complete()) {
        // The folder may have come from a variable.
        const program::Place& place = job.reading->stopped_at;
        const std::string line = line_text({place.file.empty() ? "" : file_name(place.file), place.line});
        all.not_checked.push_back({"batch", line.empty()
                                                ? job.reading->stop
                                                : fmt::format("from {} on: {}", line, job.reading->stop)});
    }
    return all;
}

// The devices are judged once for a job that has a platform. Under `auto` only its commands have one.
Findings evaluate_hardware_of(const Job& command, const Job& script, const Findings& earlier) {
    const bool only_installs = command.interpreter && command.interpreter->script.manages_packages;
    Findings kept;
    for (const Finding& finding : evaluate_hardware(command, earlier).found) {
        const Needs needs = check_of(finding).needs;
        const bool is_of_software = needs == Needs::driver || needs == Needs::toolkit;
        // What a script makes of the variables that choose devices is often known only when it runs.
        const bool is_of_devices = needs == Needs::request || (needs == Needs::devices && finding.is_grave());
        if (is_of_software ? finding.culprit == Culprit::job || !script.platform
                           : is_of_devices && !script.platform && !only_installs) {
            kept.add(finding);
        }
    }
    return kept;
}

}  // namespace torch_env::pipeline
