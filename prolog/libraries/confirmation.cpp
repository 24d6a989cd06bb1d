#include "libraries/confirmation.hpp"

#include <algorithm>
#include <csignal>

#include "core/files.hpp"

namespace torch_env::libraries {
namespace {

std::vector<program::Step> confirming_steps(const program::Script& script,
                                            const std::vector<torch::Fault>& faults) {
    std::vector<program::Step> steps;
    for (const program::Import& import : script.imports) {
        if (import.name == "torch") {
            break;
        }
        for (const std::string& module :
             import.certainty == program::Certainty::guarded ? Strings{} : import.modules) {
            steps.push_back(program::Step::import_module(module));
        }
    }
    steps.push_back(program::Step::import_module("torch"));
    for (const torch::Fault& fault : faults) {
        if (fault.package != nullptr) {
            for (const std::string& module : fault.package->modules) {
                steps.push_back(program::Step::import_module(module));
            }
            steps.push_back(program::Step::load_library(fault.file));
        }
    }
    // Last, because cuDNN aborts the process when a part does not load.
    if (std::ranges::find(faults, torch::Fault::Stage::cudnn, &torch::Fault::stage) != faults.end()) {
        steps.push_back(program::Step::cudnn_version());
    }
    return steps;
}

}  // namespace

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
                           Deadline deadline)
    : trial_(program, interpreter, environment, confirming_steps(interpreter.script, faults), deadline) {}

std::optional<StepResult> Confirmation::result_of(const program::Step& step) const {
    const program::StepResult& result = trial_.result(step);
    return result.finished() ? std::optional(StepResult{result}) : std::nullopt;
}

std::optional<StepResult> Confirmation::import_of(const Strings& modules) const {
    std::optional<StepResult> result;
    for (const std::string& module : modules) {
        result = result_of(program::Step::import_module(module));
        if (!result || result->failed()) {
            break;
        }
    }
    return result;
}

}  // namespace torch_env::libraries
