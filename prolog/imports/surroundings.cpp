// Causes outside the packages: a library, a module, a variable. Each fix is tried for real.
#include "core/files.hpp"
#include "imports/causes.hpp"
#include "job/module_search.hpp"
#include "libraries/load_finding.hpp"
#include "libraries/torch_model.hpp"
#include "program/activation.hpp"
#include "torch/remedies.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::imports {
namespace {

enum class Help { none, shown, untried };

// The job may have a second fault further on.
Help help_of(const Job& job, const Setting& setting, const Blame& blame) {
    const Attempt attempt = attempt_imports(job, setting);
    const bool gets_past = attempt.failure ? attempt.failure->statement > blame.statement
                           : attempt.late  ? attempt.reached > blame.statement
                                           : attempt.passed();
    return gets_past ? Help::shown : attempt.late ? Help::untried : Help::none;
}

struct Change {
    std::string variable;
    std::string entry;  // to take out of it; empty: all of it goes
};

std::vector<Change> suspects_among_variables(const Job& job, const Environment& environment,
                                             const Blame& blame) {
    const program::Interpreter& python = *job.own_interpreter();
    Strings places{blame.file};
    for (const Party& party : blame.importers) {
        for (const program::Requirement& wanted : party.requirements()) {
            const program::Distribution* const first = python.distribution(wanted.name);
            if (first != nullptr && !wheels::is_met_by(wanted, first->version)) {
                places.push_back(first->metadata);
            }
        }
        places.push_back(party.distribution ? party.distribution->metadata : "");
    }
    const auto holds_one = [&](const std::string& folder) {
        return !folder.empty() && std::ranges::any_of(places, [&](const std::string& place) {
            return is_inside(place, folder);
        });
    };
    std::vector<Change> changes;
    for (const std::string& entry : environment.list("PYTHONPATH")) {
        if (holds_one(program::tidy_path(job.program.directory, entry))) {
            changes.push_back({"PYTHONPATH", entry});
        }
    }
    if (holds_one(python.user_site) && python.kind != program::EnvironmentKind::system) {
        changes.push_back({"PYTHONNOUSERSITE"});
    }
    for (const auto& [name, value] : environment.variables()) {
        const bool is_search_path = name == "LD_LIBRARY_PATH" || name == "LD_PRELOAD";
        for (const std::string& entry : is_search_path ? environment.list(name) : Strings{}) {
            if ((entry.size() > 1 && contains(blame.error, entry)) || holds_another_torch(job, entry)) {
                changes.push_back({name, entry});
            }
        }
        const bool is_quoted = value.size() > 2 && !value.starts_with('/') && contains(blame.error, value);
        if (!is_search_path && (blame.kind.empty() || blame.kind == "module") && name.size() > 5 &&
            (contains(blame.error, name) || (is_quoted && steers_imports(name, python.script)))) {
            changes.push_back({name});
        }
    }
    return changes;
}

// Whether the files alone show that the entry hides something of the job's own.
bool hides_own_copy(const Job& job, const Change& change, const Blame& blame) {
    if (change.variable != "PYTHONPATH") {
        return !change.entry.empty() && holds_another_torch(job, change.entry);
    }
    const std::string folder = program::tidy_path(job.program.directory, change.entry);
    return is_inside(blame.file, folder) &&
           std::ranges::any_of(job.own_interpreter()->distributions, [&](const program::Distribution& each) {
               return each.name == blame.provider.name() && each.site != folder;
           });
}

// Makes the change, and gives the command that would.
Action make_change(const Job& job, const Change& change, Setting& setting) {
    Environment& environment = setting.environment;
    if (change.variable == "PYTHONNOUSERSITE") {
        std::erase_if(setting.path, [&](const std::string& entry) {
            return entry.starts_with(job.own_interpreter()->user_site);
        });
        environment.set(change.variable, "1");
        return "export PYTHONNOUSERSITE=1";
    }
    if (change.entry.empty()) {
        environment.unset(change.variable);
        return "unset " + change.variable;
    }
    if (change.variable == "PYTHONPATH") {
        std::erase(setting.path, program::tidy_path(job.program.directory, change.entry));
    }
    environment.remove_entry(change.variable, change.entry);
    if (const auto module = module_of(job, join_path(change.entry, "any"))) {
        return libraries::unloading(*module);
    }
    return libraries::assignment(change.variable, environment.get(change.variable));
}

}  // namespace

std::optional<loader::LoadFailure> failure_of_opening(const Job& job, const Environment& outer,
                                                      const std::string& file) {
    const Environment environment = job.program.environment(outer);
    const auto torch = libraries::torch_at_hand(job);
    if (torch && contains(file, "/") &&
        std::ranges::any_of(job.system().file(file).needed, torch::is_torch_library)) {
        return torch::model_import(job.system(), *torch, environment).process.open(file);
    }
    loader::Process process(job.system(), environment, job.program.directory);
    const auto failure = process.start(job.own_interpreter()->executable);
    return failure ? failure : process.open(file);
}

bool holds_another_torch(const Job& job, const std::string& folder) {
    const auto& torch = job.own_interpreter()->torch;
    const std::string path = join_path(job.program.directory, folder);
    loader::System& system = job.system();
    return torch && system.folder(path).lists("libc10.so") &&
           system.real(join_path(path, "libc10.so")) != system.real(torch->folder + "/lib/libc10.so");
}

bool blame_library(const Job& job, const Setting& setting, const Blame& blame, Finding& finding) {
    const Party& party =
        !blame.provider.module.empty() || blame.importers.empty() ? blame.provider : blame.importers.front();
    // A package that opens a library itself may have tried several names.
    const Strings files = blame.file.empty() ? split(blame.name, ' ') : Strings{blame.file};
    const auto torch = libraries::torch_at_hand(job);
    bool is_explained = false;
    for (const std::string& file : files) {
        const auto failure = failure_of_opening(job, setting.environment, file);
        const bool is_missing = failure && failure->kind == loader::LoadFailure::Kind::missing;
        if (!failure || (blame.kind == "library" ? !contains(split(blame.name, ' '), file_name(failure->name))
                                                 : is_missing)) {
            continue;
        }
        const torch::CompiledPackage package{party.name(), {file}};
        const torch::Fault fault{torch::Fault::Stage::package, *failure, &package, file};
        const torch::Diagnosis diagnosis =
            torch ? torch::diagnose(job.system(), *torch, job.program.environment(setting.environment), fault)
                  : torch::Diagnosis{fault};
        Finding found = libraries::fault_finding(job, diagnosis, torch ? torch->build : torch::Build{});
        Help help = Help::none;
        const auto left = [&](const Environment& tried) {
            auto still = failure_of_opening(job, tried, file);
            help = still ? help : help_of(job, {tried, setting.path}, blame);
            return still || help != Help::none ? still : failure;
        };
        const libraries::FixSearch search{
            job, setting.environment, left, party.name() + " imports",
            libraries::folders_near(job.system(), *job.own_interpreter(), setting.environment)};
        std::optional<Fix> fix =
            diagnosis.mismatch == torch::Diagnosis::Mismatch::none ? search.find(*failure) : std::nullopt;
        if (fix && help == Help::untried) {
            fix = Fix{fix->action, false, "it has the library; there was no time left to try the import"};
        }
        // For a missing library, what mends torch's own installation is of no use.
        if (!fix && torch && (!is_missing || diagnosis.mismatch != torch::Diagnosis::Mismatch::none)) {
            fix = torch::Remedies{job.system(), job.lua(), *job.own_interpreter(), torch->build}.mend_fault(
                diagnosis);
        }
        if (fix || !is_explained) {
            finding = std::move(found);
        }
        is_explained = true;
        if (fix) {
            finding.fixes.push_back(*std::move(fix));
            break;
        }
    }
    return is_explained;
}

void blame_variable(const Job& job, const Setting& setting, const Blame& blame, Finding& finding) {
    for (const Change& change : suspects_among_variables(job, setting.environment, blame)) {
        Setting tried = setting;
        Action action = make_change(job, change, tried);
        const Help help = help_of(job, tried, blame);
        if (help == Help::shown || (help == Help::untried && hides_own_copy(job, change, blame))) {
            if (change.variable.starts_with("LD_") && holds_another_torch(job, change.entry)) {
                finding.summary = "the libtorch of another build takes the place of PyTorch's own";
            }
            // No package is at fault, unless it is the stranger on the path.
            if (!change.variable.starts_with("PYTHON")) {
                finding.fixes.clear();
            }
            finding.evidence.push_back(
                {"culprit", change.variable == "PYTHONNOUSERSITE" ? job.own_interpreter()->user_site
                            : change.entry.empty()                ? "the variable " + change.variable
                                                   : fmt::format("{} on {}", change.entry, change.variable)});
            finding.fixes.insert(finding.fixes.begin(),
                                 {std::move(action), help == Help::shown,
                                  help == Help::shown ? "checked: the import works with it"
                                                      : "there was no time left to try it"});
            return;
        }
    }
}

}  // namespace torch_env::imports
