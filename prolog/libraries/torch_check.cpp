#include "libraries/torch_check.hpp"

#include <csignal>

#include "core/files.hpp"
#include "job/cpu_step.hpp"
#include "libraries/load_finding.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "program/activation.hpp"
#include "program/install.hpp"
#include "program/trial.hpp"
#include "torch/fit.hpp"
#include "torch/needs.hpp"
#include "torch/remedies.hpp"

namespace torch_env::libraries {
namespace {

using program::Certainty;
using program::Step;
using program::StepResult;
using torch::Fault;
using Stage = Fault::Stage;

const Check torch_import({
    .id = "torch.import",
    .needs = Needs::installation,
    .text = R"(
`import torch` was tried and fails, for another reason than the one that was predicted.

The report quotes Python's own message. Run `python -c 'import torch'` in the same environment for the whole traceback.)",
});

// Torch, after what the script imports before it, and then whatever the faults are about.
std::vector<Step> confirming_steps(const program::Script& script, const std::vector<Fault>& faults) {
    std::vector<Step> steps;
    for (const program::Import& import : script.imports) {
        if (import.name == "torch") {
            break;
        }
        for (const std::string& module :
             import.certainty == Certainty::guarded ? Strings{} : import.modules) {
            steps.push_back(Step::import_module(module));
        }
    }
    steps.push_back(Step::import_module("torch"));
    for (const Fault& fault : faults) {
        if (fault.package != nullptr) {
            for (const std::string& module : fault.package->modules) {
                steps.push_back(Step::import_module(module));
            }
            steps.push_back(Step::load_library(fault.file));
        }
    }
    // Last, because cuDNN aborts the process when a part does not load.
    if (std::ranges::find(faults, Stage::cudnn, &Fault::stage) != faults.end()) {
        steps.push_back(Step::cudnn_version());
    }
    return steps;
}

// Whether this is the failure that the model predicts.
bool shows(const StepResult& result, const loader::LoadFailure& failure) {
    using Failure = loader::LoadFailure::Kind;
    const std::string text = join(result.errors, "\n");
    // ld.so may trip over another symptom of the same cause first: the next symbol, or the next library.
    switch (failure.kind) {
        case Failure::symbol:
            return contains(text, "undefined symbol");
        case Failure::version:
            return contains(text, "' not found");
        case Failure::missing:
            return contains(text, "cannot open shared object") || contains(text, file_name(failure.name));
        case Failure::broken:
            return result.signal == SIGBUS || result.signal == SIGSEGV ||
                   contains(text, file_name(failure.name));
        default:
            return result.failed();
    }
}

class TorchCheck {
  public:
    TorchCheck(const Job& job, const torch::Installation& torch)
        : job_(job),
          system_(job.system()),
          interpreter_(*job.own_interpreter()),
          torch_(torch),
          profile_(job.has_image() ? std::nullopt : job.platform),
          model_(job, job.program, torch),
          remedies_{system_, job.lua(), interpreter_, torch.build} {}

    TorchOutcome run() {
        outcome_.findings = tell_of_adjustment(job_);
        check_fit();
        const auto gap = torch_.build.version.empty() ? torch::Gap{torch::Gap::Kind::no_version, "version.py"}
                                                      : torch::find_gap(system_, torch_);
        const torch::Forecast forecast = model_.forecast(job_.environment);
        const Policy policy = job_.policy();
        if (job_.request.confirm && (gap || !forecast.faults.empty()) &&
            !(policy.skips_check("library") && policy.skips_check("torch"))) {
            trial_.emplace(job_.program, interpreter_, job_.environment,
                           confirming_steps(interpreter_.script, forecast.faults),
                           job_.request.deadline.share(0.75));
        }
        const StepResult import = import_of({"torch"});
        outcome_.loads = import.finished() && !import.failed();
        // A fault in the first library is usually met before a missing requirement, and after the other gaps.
        if (gap && (gap->kind != torch::Gap::Kind::no_requirement || !forecast.model.failure ||
                    contains(join(import.errors, "\n"), "No module named"))) {
            check_gap(*gap);
        } else if (forecast.model.failure) {
            check_import(forecast.faults.front());
        } else {
            outcome_.loads = true;
            for (const Fault& fault : forecast.faults) {
                if (fault.stage == Stage::cudnn) {
                    check_cudnn(fault);
                } else {
                    check_package(fault);
                }
            }
            check_mixing(forecast);
        }
        for (Finding& finding : outcome_.findings.found) {
            allow_for_own_code(job_, finding);
            allow_for_stranger(finding);
        }
        return std::move(outcome_);
    }

  private:
    // Whatever is installed into the environment stays behind a torch that comes from elsewhere.
    void allow_for_stranger(Finding& finding) const {
        const auto is_own = [this](const std::string& copy) { return is_inside(copy, interpreter_.prefix); };
        const std::string site = parent_path(torch_.build.folder);
        if (finding.fixes.empty() || finding.fixes.front().action.kind != Action::Kind::install ||
            interpreter_.kind == program::EnvironmentKind::system || is_own(site) ||
            std::ranges::none_of(interpreter_.torch.value_or(program::Package{}).hidden, is_own)) {
            return;
        }
        Strings kept = job_.program_environment().list("PYTHONPATH");
        const bool is_on_path = std::erase_if(kept, [&](const std::string& entry) {
                                    return program::tidy_path(job_.program.directory, entry) == site;
                                }) > 0;
        if (is_on_path || site == interpreter_.user_site) {
            finding.fixes.insert(
                finding.fixes.begin(),
                {is_on_path ? assignment("PYTHONPATH", join(kept, ":")) : "export PYTHONNOUSERSITE=1", false,
                 "this PyTorch hides the environment's own"});
        }
    }

    void suggest_own_profile(Finding& finding) const {
        const Platform& own = torch_.build.platform;
        if (profile_ && profile_->profile_name() != own.profile_name() && own.stack != Stack::cpu &&
            contains(job_.offered_profiles(), own.profile_name())) {
            finding.fixes.insert(finding.fixes.begin(), {"--torch-env=" + own.profile_name(), false,
                                                         "the profile that this PyTorch was built for"});
        }
    }

    void check_fit() {
        auto finding = profile_ && !torch_.build.version.empty() ? torch::check_fit(torch_.build, *profile_)
                                                                 : std::nullopt;
        // A job that wants no accelerator is served by a torch for any.
        if (!finding || !profile_ || (finding->is_grave() && is_meant_for_cpu(job_))) {
            return;
        }
        if (finding->is_grave()) {
            finding->fixes.insert(finding->fixes.begin(), remedies_.replace_torch(*profile_));
        }
        suggest_own_profile(*finding);
        outcome_.findings.add(*finding);
    }

    void check_mixing(const torch::Forecast& forecast) {
        for (const torch::MixedPair& pair : torch::mixed_pairs(system_, forecast.model)) {
            if (has_cudnn_fault_ && contains(pair.kept.path, "libcudnn")) {
                continue;
            }
            Finding finding = mixed_finding(job_, pair);
            const auto attempt = [&](const Environment& environment) {
                const torch::Forecast again = model_.forecast(environment);
                const bool is_cured = again.faults.size() <= forecast.faults.size() && !again.model.failure &&
                                      torch::mixed_pairs(system_, again.model).empty();
                return is_cured ? std::nullopt : std::optional(loader::LoadFailure{.library = pair.stranger});
            };
            // The job will run, so no time goes on trying modules.
            if (auto fix =
                    FixSearch{job_, job_.environment, attempt, "they match"}.by_removing(pair.stranger)) {
                finding.fixes.push_back(*fix);
            }
            outcome_.findings.add(finding);
        }
    }

    // Unfinished if there was no trial, or it did not get that far.
    StepResult result_of(const Step& step) const { return trial_ ? trial_->result(step) : StepResult{}; }

    // The first to fail, else the last.
    StepResult import_of(const Strings& modules) const {
        StepResult result;
        for (const std::string& module : modules) {
            result = result_of(Step::import_module(module));
            if (!result.finished() || result.failed()) {
                break;
            }
        }
        return result;
    }

    // Whether the job itself is sure to meet a failure of `import torch`.
    bool surely_imports_torch(const loader::LoadFailure* failure) const {
        const auto brings_torch = [&](const program::Import& import) {
            const StepResult result = import_of(import.modules);
            const bool meets_it = failure != nullptr && result.finished() && shows(result, *failure);
            return import.certainty == Certainty::certain && (import.name == "torch" || meets_it);
        };
        const auto needs_torch = [](const torch::CompiledPackage& package) {
            return package.certain && package.links_to_torch && !package.place.empty();
        };
        return job_.program.launcher || std::ranges::any_of(interpreter_.script.imports, brings_torch) ||
               std::ranges::any_of(model_.packages(), needs_torch);
    }

    Basis import_basis(const loader::LoadFailure* failure) const {
        if (surely_imports_torch(failure)) {
            return Basis::proof;
        }
        return profile_ ? Basis::policy : Basis::suspicion;
    }

    // Whether a prediction may be reported, given what really happened. Without a trial, any may.
    bool stands(const StepResult& result, Finding& finding) {
        if (!trial_) {
            return true;
        }
        if (!result.finished()) {
            outcome_.findings.not_checked.push_back(
                {finding.id,
                 fmt::format("{}; the suspicion was that {}", trial_->why_unfinished(), finding.summary),
                 false});
        } else if (!result.doubt.empty()) {
            finding.cast_doubt(result.doubt);
        } else if (result.failed()) {
            finding.confirm(first_line(result.errors.front()));
        }
        return result.failed();
    }

    void check_gap(const torch::Gap& gap) {
        Finding finding = gap_finding(gap, torch_.build, interpreter_.version, system_.host());
        if (stands(import_of({"torch"}), finding)) {
            finding.fixes.push_back(remedies_.mend_gap(gap));
            add(std::move(finding), import_basis(nullptr));
        }
    }

    std::pair<torch::Diagnosis, Finding> predict(const Fault& fault) const {
        const torch::Diagnosis diagnosis =
            torch::diagnose(system_, torch_, job_.program_environment(), fault);
        return {diagnosis, fault_finding(job_, diagnosis, torch_.build)};
    }

    void check_import(const Fault& fault) {
        auto [diagnosis, finding] = predict(fault);
        const StepResult result = import_of({"torch"});
        if (!stands(result, finding)) {
            return;
        }
        if (result.failed() && result.doubt.empty() && !shows(result, fault.failure)) {
            const std::string suspected = finding.summary;
            finding = {torch_import,
                       Basis::suspicion,
                       fmt::format("PyTorch {} cannot be imported", torch_.build.version),
                       {{"torch", torch_.build.folder}}};
            finding.confirm(first_line(result.errors.front()));
            finding.evidence.push_back({"suspected", suspected});
        } else {
            find_fixes(finding, diagnosis);
        }
        add(std::move(finding), import_basis(&fault.failure));
    }

    void check_cudnn(const Fault& fault) {
        auto [diagnosis, finding] = predict(fault);
        const StepResult result = result_of(Step::cudnn_version());
        const bool fails = stands(result, finding);
        // Its version comes from one part. The others load at the first convolution, if there is one.
        if (!fails && (!result.finished() || fault.old_cudnn)) {
            return;
        }
        has_cudnn_fault_ = true;
        find_fixes(finding, diagnosis);
        // Many networks use no cuDNN, or not the broken part. Only asking for its version is what the trial
        // did.
        const bool is_needed = fails && surely_imports_torch(nullptr) && asks_cudnn_version(job_);
        add(std::move(finding), is_needed ? Basis::policy : Basis::suspicion);
    }

    void check_package(const Fault& fault) {
        const torch::CompiledPackage& package = *fault.package;
        auto [diagnosis, finding] = predict(fault);
        bool is_fatal = package.links_to_torch && !fault.by_label;
        if (trial_) {
            const StepResult import = import_of(package.modules);
            const StepResult file = result_of(Step::load_library(fault.file));
            is_fatal = stands(import, finding);
            // Some packages go on without their compiled part, and fail only when it is used.
            const bool file_loads = file.finished() && !file.failed();
            if (!import.finished() || (fault.by_label ? !is_fatal : file_loads) ||
                (!is_fatal && !package.links_to_torch)) {
                return;
            }
        }
        find_fixes(finding, diagnosis);
        allow_for_missing_name(finding, package.name);
        const Basis if_met = package.place.empty() ? import_basis(&fault.failure) : Basis::proof;
        add(std::move(finding), is_fatal && package.certain ? if_met : Basis::suspicion);
    }

    // Compiling a package again does not help where its Python code too asks for another torch.
    void allow_for_missing_name(Finding& finding, const std::string& name) const {
        const std::string& error = finding.real_error;
        if (finding.cause.kind != Cause::Kind::other_torch || is_one_of(name, "torchvision torchaudio") ||
            !(contains(error, "' from 'torch.") || contains(error, "No module named 'torch."))) {
            return;
        }
        finding.id = torch_extension;
        finding.summary =
            fmt::format("{} was written for another PyTorch than {}", name, torch_.build.version);
        finding.fixes = {{program::install_command(interpreter_, {{name + "==VERSION"}}), false,
                          "its release for this PyTorch; compiling this one again will not help"}};
    }

    void find_fixes(Finding& finding, const torch::Diagnosis& diagnosis) const {
        const Fault& fault = diagnosis.fault;
        const bool is_mismatch = diagnosis.mismatch != torch::Diagnosis::Mismatch::none;
        std::optional<Fix> in_part;
        if (!is_mismatch) {
            const Environment noted = note_module_folders(job_, job_.unadjusted());
            FixSearch search{job_, noted,
                             [&](const Environment& tried) { return model_.left_of(fault, tried); },
                             (fault.package != nullptr ? fault.package->name : "PyTorch") + " loads",
                             folders_near(system_, interpreter_, noted)};
            if (const auto fix = search.find(fault.failure)) {
                finding.fixes.push_back(*fix);
            } else if (fault.failure.kind == loader::LoadFailure::Kind::missing) {
                // Symbols are bound once all libraries are there, so that is a fault further on.
                search.attempt = [&](const Environment& tried) {
                    const auto left = model_.left_of(fault, tried);
                    return left && left->kind == loader::LoadFailure::Kind::symbol ? std::nullopt : left;
                };
                in_part = search.find(fault.failure);
            }
        }
        // Where another copy only hides torch's own, the installation is sound.
        if (const auto fix =
                diagnosis.hidden && !finding.fixes.empty() ? std::nullopt : remedies_.mend_fault(diagnosis)) {
            finding.fixes.push_back(*fix);
        }
        if (!is_mismatch && !torch::module_kind_for(fault.failure.name).empty() &&
            fault.failure.name != "libstdc++.so.6") {
            suggest_own_profile(finding);
        }
        if (in_part) {
            finding.fixes.push_back(
                {in_part->action, false, "this finds the library; another fault follows"});
        }
    }

    // What the trial has left in doubt stays a suspicion.
    void add(Finding finding, Basis basis) {
        finding.basis = finding.doubt.empty() ? basis : Basis::suspicion;
        outcome_.findings.add(std::move(finding));
    }

    const Job& job_;
    loader::System& system_;
    const program::Interpreter& interpreter_;
    const torch::Installation& torch_;
    std::optional<Platform> profile_;  // unset: the environment is judged as it stands
    TorchModel model_;
    torch::Remedies remedies_;
    std::optional<program::Trial> trial_;
    bool has_cudnn_fault_ = false;
    TorchOutcome outcome_;
};

}  // namespace

TorchOutcome check_torch(const Job& job, const torch::Installation& torch) {
    return TorchCheck(job, torch).run();
}

}  // namespace torch_env::libraries
