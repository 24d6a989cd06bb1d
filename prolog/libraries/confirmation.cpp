#include "libraries/confirmation.hpp"

#include <algorithm>
#include <csignal>

#include "core/files.hpp"
#include "program/probe.hpp"
#include "program/trial.hpp"

namespace torch_env::libraries {

bool StepResult::shows(const loader::LoadFailure& failure) const {
    using Kind = loader::LoadFailure::Kind;
    const std::string text = join(errors, "\n");
    // ld.so may trip over another symptom of the same cause first: the next symbol, or the next library.
    switch (failure.kind) {
        case Kind::symbol:
            return contains(text, "undefined symbol");
        case Kind::version:
            return contains(text, "' not found");
        case Kind::missing:
            return contains(text, "cannot open shared object") || contains(text, file_name(failure.name));
        case Kind::broken:
            return signal == SIGBUS || signal == SIGSEGV || contains(text, file_name(failure.name));
        default:
            return failed();
    }
}

Confirmation::Confirmation(const program::Program& program, const program::Interpreter& interpreter,
                           const Environment& environment, const std::vector<torch::Fault>& faults,
                           Deadline deadline) {
    for (const program::Import& import : interpreter.script.imports) {
        if (import.name == "torch") {
            break;
        }
        for (const std::string& module :
             import.certainty == program::Certainty::guarded ? Strings{} : import.modules) {
            add("import:" + module);
        }
    }
    add("import:torch");
    for (const torch::Fault& fault : faults) {
        if (fault.package != nullptr) {
            for (const std::string& module : fault.package->modules) {
                add("import:" + module);
            }
            add("open:" + fault.file);
        }
    }
    // Last, because cuDNN aborts the process when a part does not load.
    if (std::ranges::find(faults, torch::Fault::Stage::cudnn, &torch::Fault::stage) != faults.end()) {
        add("cudnn:");
    }

    const auto outcome = program::run_trial(program, interpreter, environment, "load", steps_, deadline);
    if (outcome) {
        read(*outcome);
    } else {
        why_unfinished_ = outcome.error().message;
    }
}

void Confirmation::add(const std::string& step) {
    if (!contains(steps_, step)) {
        steps_.push_back(step);
    }
}

void Confirmation::read(const ProcessOutcome& outcome) {
    bool started = false;
    std::string withheld;
    for (const program::Record& record :
         program::read_records(outcome.output).value_or(std::vector<program::Record>())) {
        started = started || record.is("started");
        if (record.is("withheld") && withheld.empty()) {
            withheld = record.text(1);
        } else if (record.is("step")) {
            results_.push_back({record.rest(1), 0, record.rest(1).empty() ? "" : withheld});
        }
    }
    why_unfinished_ = fmt::format("the confirming import {}", outcome.ending());
    // A kill comes from outside, and says nothing about the libraries.
    const bool died = started && !outcome.timed_out && outcome.signal != SIGKILL && outcome.signal != SIGTERM;
    if (died && results_.size() < steps_.size()) {
        const Strings lines = split(outcome.errors, '\n');
        const std::string ending = "Python " + outcome.ending();
        results_.push_back(
            {{lines.empty() ? ending : fmt::format("{} ({})", lines.back(), ending), outcome.errors},
             outcome.signal,
             withheld});
    }
}

std::optional<StepResult> Confirmation::result_of(const std::string& step) const {
    const auto index = static_cast<std::size_t>(std::ranges::find(steps_, step) - steps_.begin());
    return index < std::min(results_.size(), steps_.size()) ? std::optional(results_[index]) : std::nullopt;
}

std::optional<StepResult> Confirmation::import_of(const Strings& modules) const {
    std::optional<StepResult> result;
    for (const std::string& module : modules) {
        result = result_of("import:" + module);
        if (!result || result->failed()) {
            break;
        }
    }
    return result;
}

}  // namespace torch_env::libraries
