#include "libraries/torch_verdict.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/files.hpp"
#include "libraries/confirmation.hpp"
#include "libraries/fixes.hpp"
#include "libraries/own_code.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/torch_findings.hpp"
#include "torch/needs.hpp"
#include "torch/packages.hpp"
#include "torch/remedies.hpp"

namespace torch_env::libraries {

const Check torch_import({
    .id = "torch.import",
    .needs = Needs::installation,
    .text = R"(
`import torch` was tried and fails, for another reason than the one that was predicted.

The report quotes Python's own message. Run `python -c 'import torch'` in the same environment for the whole traceback.)",
});

const Check library_own_first({
    .id = "library.own-first",
    .needs = Needs::libraries,
    .text = R"(
The profile's modules would have displaced libraries that PyTorch brings with it, so LD_LIBRARY_PATH was adjusted.

Nothing needs doing. PyTorch runs on its own libraries, and the modules' compilers and headers stay available.)",
});

namespace {

using program::Certainty;
using torch::Fault;
using Stage = Fault::Stage;

Evidence python_says(const StepResult& result) {
    constexpr std::size_t longest = 400;
    const Strings lines = split(result.errors.front(), '\n');
    const std::string line = lines.empty() ? "" : lines.front();
    return {"python_says", line.size() > longest ? line.substr(0, line.rfind(' ', longest)) + " ..." : line};
}

class Judge {
  public:
    Judge(loader::System& system, const LibraryRequest& request, const program::Interpreter& interpreter,
          const torch::Installation& torch, const Environment& loaded)
        : system_(system),
          request_(request),
          interpreter_(interpreter),
          torch_(torch),
          loaded_(loaded),
          describe_(library_describer(system, request)),
          packages_(torch::compiled_packages(system, interpreter, torch.build,
                                             request.program.environment(loaded))) {}

    LibraryOutcome judge() {
        const Protection protection = protect_own_libraries(system_, request_.program, torch_, loaded_);
        outcome_.environment = protection.environment;
        mention(protection);
        check_fit();

        const auto gap = torch_.build.version.empty() ? torch::Gap{torch::Gap::Kind::no_version, "version.py"}
                                                      : torch::find_gap(system_, torch_);
        const torch::Forecast forecast = forecast_under(outcome_.environment);
        const bool import_fails = gap || forecast.model.failure;
        if (request_.confirm && (gap || !forecast.faults.empty())) {
            confirmation_.emplace(request_, interpreter_, outcome_.environment, forecast.faults);
        }
        // A fault in the first library is met before a missing requirement, and after the other gaps.
        if (gap && (gap->kind != torch::Gap::Kind::no_requirement || !forecast.model.failure)) {
            judge_gap(*gap);
        } else if (import_fails) {
            judge_import(forecast.faults.front());
        } else {
            outcome_.torch_loads = true;
            for (const Fault& fault : forecast.faults) {
                fault.stage == Stage::cudnn ? judge_cudnn(fault) : judge_package(fault);
            }
            check_mixing(forecast);
        }
        for (Finding& finding : outcome_.findings.found) {
            allow_for_own_code(request_, finding);
        }
        return std::move(outcome_);
    }

  private:
    torch::Forecast forecast_under(const Environment& environment) const {
        return torch::forecast(system_, torch_, packages_, request_.program.environment(environment));
    }

    void mention(const Protection& protection) {
        Finding finding{library_own_first, Basis::advice,
                        "the profile's modules would have displaced libraries that PyTorch brings, so "
                        "LD_LIBRARY_PATH was adjusted"};
        if (!protection.put_first.empty()) {
            finding.evidence.push_back({"put_first", join(protection.put_first, ":")});
        }
        if (!protection.dropped.empty()) {
            finding.evidence.push_back({"left_out", join(protection.dropped, ":")});
        }
        if (!finding.evidence.empty()) {
            outcome_.findings.add(finding);
        }
    }

    void suggest_own_profile(Finding& finding) const {
        const Platform& own = torch_.build.platform;
        const bool differs = request_.profile && request_.profile->profile_name() != own.profile_name();
        if (differs && own.stack != Stack::cpu && request_.modules.has_profile &&
            request_.modules.has_profile(own.profile_name())) {
            finding.fixes.insert(finding.fixes.begin(), {"--torch-env=" + own.profile_name(), false,
                                                         "the profile that this PyTorch was built for"});
        }
    }

    void check_fit() {
        auto finding = request_.profile && !torch_.build.version.empty()
                           ? libraries::check_fit(torch_.build, *request_.profile)
                           : std::nullopt;
        if (!finding) {
            return;
        }
        if (finding->basis == Basis::policy) {
            std::optional<Lua> own_lua;
            Lua& lua = request_.lua != nullptr ? *request_.lua : own_lua.emplace();
            finding->fixes.push_back(
                torch::replace_torch(system_, lua, interpreter_, torch_.build, *request_.profile));
        }
        if (finding->id == torch_cpu_only) {
            finding->fixes.push_back({"--torch-env=cpu", false, "if this step is meant to run on CPUs"});
        }
        suggest_own_profile(*finding);
        outcome_.findings.add(*finding);
    }

    void check_mixing(const torch::Forecast& forecast) {
        const auto is_cudnn = [](const Finding& finding) { return finding.id == library_cudnn; };
        for (const torch::MixedPair& pair : torch::mixed_pairs(system_, forecast.model)) {
            if (contains(pair.kept.path, "libcudnn") &&
                std::ranges::any_of(outcome_.findings.found, is_cudnn)) {
                continue;
            }
            Finding finding = mixed_finding(pair, describe_);
            const loader::LoadFailure failure{.library = pair.stranger};
            const auto attempt = [&](const Environment& environment) {
                const torch::Forecast again = forecast_under(environment);
                const bool cured = again.faults.size() <= forecast.faults.size() && !again.model.failure &&
                                   torch::mixed_pairs(system_, again.model).empty();
                return cured ? std::nullopt : std::optional(failure);
            };
            // The job will run, so no time goes on trying modules.
            if (auto fix = find_removal(system_, request_, {outcome_.environment, attempt, "they match"},
                                        pair.stranger)) {
                finding.fixes.push_back(*fix);
            }
            outcome_.findings.add(finding);
        }
    }

    // Whether the job itself is sure to meet a failure of `import torch`.
    bool surely_imports_torch(const loader::LoadFailure* failure) const {
        const auto brings_torch = [&](const program::Import& import) {
            const auto result =
                confirmation_ && failure != nullptr ? confirmation_->import_of(import.modules) : std::nullopt;
            return import.certainty == Certainty::certain &&
                   (import.name == "torch" || (result && result->shows(*failure)));
        };
        const auto needs_torch = [](const torch::CompiledPackage& package) {
            return package.certain && package.links_to_torch && !package.place.empty();
        };
        return request_.program.launcher || std::ranges::any_of(interpreter_.script.imports, brings_torch) ||
               std::ranges::any_of(packages_, needs_torch);
    }

    Basis import_basis(const loader::LoadFailure* failure) const {
        if (surely_imports_torch(failure)) {
            return Basis::proof;
        }
        return request_.profile ? Basis::policy : Basis::suspicion;
    }

    // Whether a prediction may be reported, given what really happened.
    bool stands(const std::optional<StepResult>& result, Finding& finding) {
        if (!result) {
            outcome_.findings.not_checked.push_back(
                {finding.id,
                 fmt::format("{}; the suspicion was that {}", confirmation_->why_unfinished(),
                             finding.summary),
                 false});
        } else if (!result->doubt.empty()) {
            finding.cast_doubt(result->doubt);
        } else if (result->failed()) {
            finding.evidence.push_back(python_says(*result));
        }
        return result && result->failed();
    }

    bool import_failure_stands(Finding& finding) {
        const auto result = confirmation_ ? confirmation_->import_of({"torch"}) : std::nullopt;
        if (result ? result->doubt.empty() : !confirmation_) {
            outcome_.torch_loads = result && !result->failed();
        }
        return !confirmation_ || stands(result, finding);
    }

    void judge_gap(const torch::Gap& gap) {
        Finding finding = gap_finding(gap, torch_.build, interpreter_.version, system_.host());
        if (import_failure_stands(finding)) {
            finding.basis = import_basis(nullptr);
            finding.fixes.push_back(torch::mend_gap(system_, interpreter_, torch_.build, gap));
            outcome_.findings.add(finding);
        }
    }

    torch::Diagnosis diagnose(const Fault& fault) const {
        return torch::diagnose(system_, torch_, request_.program.environment(outcome_.environment), fault);
    }

    void judge_import(const Fault& fault) {
        const torch::Diagnosis diagnosis = diagnose(fault);
        Finding finding = fault_finding(diagnosis, torch_.build, system_.host(), describe_);
        if (!import_failure_stands(finding)) {
            return;
        }
        finding.basis = import_basis(&fault.failure);
        const auto result = confirmation_ ? confirmation_->import_of({"torch"}) : std::nullopt;
        if (result && result->doubt.empty() && !result->shows(fault.failure)) {
            outcome_.findings.add(
                {torch_import,
                 finding.basis,
                 fmt::format("PyTorch {} cannot be imported", torch_.build.version),
                 {{"torch", torch_.build.folder}, python_says(*result), {"suspected", finding.summary}}});
            return;
        }
        report(std::move(finding), diagnosis);
    }

    // Many networks use no cuDNN, or not the broken part. Only asking for its version is what the trial did.
    bool needs_cudnn() const { return surely_imports_torch(nullptr) && asks_cudnn_version(request_); }

    void judge_cudnn(const Fault& fault) {
        const torch::Diagnosis diagnosis = diagnose(fault);
        Finding finding = fault_finding(diagnosis, torch_.build, system_.host(), describe_);
        const auto result = confirmation_ ? confirmation_->cudnn() : std::nullopt;
        if (confirmation_ && !stands(result, finding)) {
            // Its version comes from one part. The others load at the first convolution, if there is one.
            if (!result || fault.old_cudnn) {
                return;
            }
        } else if (needs_cudnn()) {
            finding.basis = Basis::policy;
        }
        report(std::move(finding), diagnosis);
    }

    void judge_package(const Fault& fault) {
        const torch::CompiledPackage& package = *fault.package;
        const torch::Diagnosis diagnosis = diagnose(fault);
        Finding finding = fault_finding(diagnosis, torch_.build, system_.host(), describe_);
        bool fatal = package.links_to_torch && !fault.by_label;
        if (confirmation_) {
            const auto import = confirmation_->import_of(package.modules);
            const auto file = confirmation_->loading(fault.file);
            fatal = stands(import, finding);
            // Some packages go on without their compiled part, and fail only when it is used.
            const bool file_loads = file && !file->failed();
            if (!import || (fault.by_label ? !fatal : file_loads) || (!fatal && !package.links_to_torch)) {
                return;
            }
        }
        if (fatal && package.certain) {
            finding.basis = package.place.empty() ? import_basis(&fault.failure) : Basis::proof;
        }
        report(std::move(finding), diagnosis);
    }

    std::optional<Fix> environment_fix(const Fault& fault) const {
        const auto attempt = [&](const Environment& environment) -> std::optional<loader::LoadFailure> {
            const Protection protection =
                protect_own_libraries(system_, request_.program, torch_, environment);
            for (const Fault& left : forecast_under(protection.environment).faults) {
                if (left.stage == Stage::import ||
                    (left.stage == fault.stage && left.package == fault.package)) {
                    return left.failure;
                }
            }
            return std::nullopt;
        };
        const std::string subject = fault.package != nullptr ? fault.package->name : "PyTorch";
        return find_environment_fix(
            system_, request_,
            {loaded_, attempt, subject + " loads", folders_near(system_, interpreter_, loaded_)},
            fault.failure);
    }

    void report(Finding finding, const torch::Diagnosis& diagnosis) {
        const bool mismatch = diagnosis.mismatch != torch::Diagnosis::Mismatch::none;
        if (const auto fix = mismatch ? std::nullopt : environment_fix(diagnosis.fault)) {
            finding.fixes.push_back(*fix);
        }
        // Where another copy only hides torch's own, the installation is sound.
        if (const auto fix = diagnosis.hidden && !finding.fixes.empty()
                                 ? std::nullopt
                                 : torch::mend_fault(system_, interpreter_, torch_.build, diagnosis)) {
            finding.fixes.push_back(*fix);
        }
        if (!mismatch && !torch::module_kind_for(diagnosis.fault.failure.name).empty() &&
            diagnosis.fault.failure.name != "libstdc++.so.6") {
            suggest_own_profile(finding);
        }
        outcome_.findings.add(std::move(finding));
    }

    loader::System& system_;
    const LibraryRequest& request_;
    const program::Interpreter& interpreter_;
    const torch::Installation& torch_;
    const Environment& loaded_;
    DescribeLibrary describe_;
    std::vector<torch::CompiledPackage> packages_;
    std::optional<Confirmation> confirmation_;
    LibraryOutcome outcome_;
};

}  // namespace

DescribeLibrary library_describer(loader::System& system, const LibraryRequest& request) {
    return [&system, &request](const loader::Library& library) {
        std::string path = system.tidy(library.path);
        if (library.place.rule == loader::Rule::path) {
            return path;
        }
        std::string origin(rule_name(library.place.rule));
        if (library.place.rule == loader::Rule::rpath || library.place.rule == loader::Rule::runpath) {
            origin += " of " + file_name(library.place.source);
        }
        if (const auto package = request.interpreter != nullptr
                                     ? torch::owner_of(system, *request.interpreter, path)
                                     : std::nullopt) {
            origin += ", from " + package->str();
        } else if (const auto module = request.modules.owner && !library.from_system()
                                           ? request.modules.owner(path)
                                           : std::nullopt) {
            origin += ", from module " + *module;
        }
        return fmt::format("{}  ({})", path, origin);
    };
}

LibraryOutcome judge_torch(loader::System& system, const LibraryRequest& request,
                           const program::Interpreter& interpreter, const torch::Installation& torch,
                           const Environment& loaded) {
    return Judge(system, request, interpreter, torch, loaded).judge();
}

}  // namespace torch_env::libraries
