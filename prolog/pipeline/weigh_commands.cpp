// Whether a command that cannot work dooms its script.
#include <algorithm>

#include "core/files.hpp"
#include "packages/program.hpp"
#include "pipeline/job_script.hpp"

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
bool does_real_work(const Examined& examined) {
    const program::Program& program = examined.prepared.program;
    const auto mentions = [&program](const char* word) { return contains(program.target.text, word); };
    return program.kind != program::Kind::python || program.target.type == TargetType::script ||
           program.target.type == TargetType::module ||
           (program.target.type == TargetType::code &&
            (!mentions("print(") || mentions("open(") || mentions("write") || mentions("system") ||
             mentions("subprocess")));
}

bool has_torch(const Examined& examined) {
    return examined.prepared.interpreter && examined.prepared.interpreter->torch;
}

class Scales {
  public:
    Scales(const JobCommands& job, const std::vector<Findings>& of_each) : job_(job) {
        for (std::size_t index = 0; index < of_each.size(); ++index) {
            const bool fails = std::ranges::any_of(of_each[index].found, [&](const Finding& finding) {
                return finding.is_grave() && !may_be_made(finding, index);
            });
            other_work_ = other_work_ || (!fails && does_real_work(job.commands[index]));
            other_torch_ = other_torch_ ||
                           (!fails && does_real_work(job.commands[index]) && has_torch(job.commands[index]));
        }
    }

    // Whether an earlier command could produce what is missing.
    bool may_be_made(const Finding& finding, std::size_t index) const {
        const bool is_absence = finding.id == packages::script_missing ||
                                finding.id == packages::script_import ||
                                finding.id == packages::python_not_found;
        return is_absence &&
               std::any_of(job_.commands.begin(), job_.commands.begin() + static_cast<std::ptrdiff_t>(index),
                           does_real_work);
    }

    // Why the job may work all the same; empty if it cannot.
    std::string doubt(const Finding& finding, std::size_t index) const {
        const Examined& examined = job_.commands[index];
        if (may_be_made(finding, index)) {
            return "an earlier command may make it";
        }
        if (examined.command.tolerated || examined.prepared.program.interactive) {
            return examined.command.tolerated ? "the script goes on if this command fails"
                                              : "the command is interactive";
        }
        // A step that breaks policy is refused. Without srun, the command merely runs on the CPU.
        const bool really_fails = finding.basis == Basis::proof || examined.command.through_srun;
        if (really_fails && examined.command.ends_job) {
            return "";
        }
        if (!job_.reading.is_complete()) {
            return "the script goes on, in a way that is not checked";
        }
        return (really_fails ? other_work_ : other_torch_) ? "the script's other commands may work" : "";
    }

  private:
    const JobCommands& job_;
    bool other_work_ = false;
    bool other_torch_ = false;
};

void add_once(Findings& all, Finding finding) {
    const auto same = std::ranges::find_if(all.found, [&](const Finding& other) {
        return other.id == finding.id && other.summary == finding.summary;
    });
    if (same == all.found.end()) {
        all.add(std::move(finding));
    } else if (finding.is_grave() && !same->is_grave()) {
        *same = std::move(finding);
    }
}

}  // namespace

Findings weigh_commands(const JobCommands& job, std::vector<Findings> of_each) {
    if (!job.is_script) {
        return of_each.empty() ? Findings{} : std::move(of_each.front());
    }
    const Scales scales(job, of_each);
    Findings all;
    for (std::size_t index = 0; index < of_each.size(); ++index) {
        const batch::Command& command = job.commands[index].command;
        all.add(Findings{{}, of_each[index].not_checked});
        for (Finding& finding : of_each[index].found) {
            if (finding.id != packages::script_import && scales.may_be_made(finding, index)) {
                all.not_checked.push_back(
                    {finding.id, finding.summary + ", but an earlier command may make it"});
                continue;
            }
            if (const std::string line = line_text(command.place); !line.empty()) {
                finding.evidence.insert(finding.evidence.begin(), {"run_at", line});
            }
            if (!command.remark.empty()) {
                finding.evidence.push_back({"earlier", command.remark});
            }
            if (const std::string doubt = scales.doubt(finding, index); !doubt.empty()) {
                finding.cast_doubt(doubt);
            }
            if (finding.basis != Basis::note) {
                add_once(all, std::move(finding));
            }
        }
    }
    if (!job.reading.is_complete()) {
        // The folder may have come from a variable.
        const program::Place& place = job.reading.stopped_at;
        const std::string line = line_text({place.file.empty() ? "" : file_name(place.file), place.line});
        all.not_checked.push_back({"batch", line.empty()
                                                ? job.reading.stop
                                                : fmt::format("from {} on: {}", line, job.reading.stop)});
    }
    return all;
}

}  // namespace torch_env::pipeline
