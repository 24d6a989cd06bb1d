// Applies the cures in lua/torch_env/data/packages.lua.
#include <nlohmann/json.hpp>

#include "imports/causes.hpp"
#include "imports/imports.hpp"
#include "program/install.hpp"
#include "torch/packages.hpp"

namespace torch_env::imports {
namespace {

std::optional<torch::Owner> installed_package(const Job& job, const std::string& name) {
    const program::Interpreter& python = *job.own_interpreter();
    if (const program::Distribution* const wheel = python.distribution(name)) {
        return torch::Owner{false, name, wheel->version};
    }
    const auto own = torch::conda_package(job.system(), python.prefix + "/lib/python", name);
    return own ? own : torch::conda_package(job.system(), python.base_prefix + "/lib/python", name);
}

bool apply_cure(const Job& job, const Json& cure, Finding& finding) {
    const program::Interpreter& python = *job.own_interpreter();
    const auto culprit = installed_package(job, cure.at("blames"));
    if (!culprit || Version::of(culprit->version) < Version::of(cure.value("from", ""))) {
        return false;
    }
    const std::string wanted =
        replace_all(cure.at("install").get<std::string>(), "{version}", culprit->version);
    Action action = culprit->conda ? program::conda_install_command(python, {wanted})
                                   : program::install_command(python, {{wanted}});
    if (cure.value("replaces", false)) {
        action = program::replace_command(python, culprit->name, wanted);
    }
    const auto is_same = [&action](const Fix& fix) { return fix.action.command == action.command; };
    const Evidence evidence{"culprit", fmt::format("{} {} {}", culprit->name, culprit->version,
                                                   cure.at("because").get<std::string>())};
    if (std::ranges::none_of(finding.fixes, is_same)) {
        finding.evidence.push_back(evidence);
        finding.fixes.insert(std::ranges::find(finding.fixes, false, &Fix::verified), {action});
    }
    return true;
}

}  // namespace

bool add_known_cure(const Job& job, const std::string& error, Finding& finding) {
    const auto is_said = [&error](const std::string& words) { return contains(error, words); };
    const Json table = job.lua().data("packages").value_or(Json::object());
    for (const Json& cure : table.value("cures", Json::array())) {
        try {
            if (std::ranges::any_of(cure.at("says").get<Strings>(), is_said) &&
                apply_cure(job, cure, finding)) {
                return true;
            }
        } catch (const Json::exception& mistake) {
            finding.evidence.push_back({"not_used", fmt::format("a malformed cure: {}", mistake.what())});
        }
    }
    return false;
}

void add_known_cures(const Job& command, Findings& findings) {
    for (Finding& finding : findings.found) {
        const Needs needs = check_of(finding).needs;
        if (finding.is_fault() && command.own_interpreter() != nullptr &&
            (needs == Needs::libraries || needs == Needs::installation)) {
            add_known_cure(command, finding.cause.needs + ' ' + finding.real_error, finding);
        }
    }
}

}  // namespace torch_env::imports
