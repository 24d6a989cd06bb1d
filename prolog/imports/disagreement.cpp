// Which two packages disagree, and which of them to change. The job's torch is the last to be replaced.
#include "imports/causes.hpp"
#include "packages/package_data.hpp"
#include "program/install.hpp"
#include "program/packages.hpp"
#include "program/pasting.hpp"
#include "torch/installation.hpp"
#include "torch/remedies.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::imports {
namespace {

using program::Distribution;

struct Conflict {
    Party party;
    program::Requirement requirement;
    const Distribution* installed = nullptr;
};

bool names_package(const std::string& error, const std::string& name) {
    const std::string text = fmt::format(" {} ", program::normalise_name(error));
    const auto is_letter = [](char letter) {
        return std::isalpha(static_cast<unsigned char>(letter)) != 0 || letter == '/';
    };
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
        if (!is_letter(text[at - 1]) && !is_letter(text[at + name.size()])) {
            return true;
        }
    }
    return false;
}

// By the first sign in which they differ.
bool seems_later(const Party& one, const Party& other) {
    for (std::size_t i = 0; i < std::min(one.age.size(), other.age.size()); ++i) {
        const auto order = Version::of(one.age[i]) <=> Version::of(other.age[i]);
        if (one.age[i] != "0" && other.age[i] != "0" && std::is_neq(order)) {
            return std::is_gt(order);
        }
    }
    return false;
}

class Disagreement {
  public:
    Disagreement(const Job& job, const Blame& blame, Finding& finding)
        : job_(job),
          python_(*job.own_interpreter()),
          blame_(blame),
          finding_(finding),
          data_(packages::read_package_data(job.lua()).value_or(packages::PackageData())),
          build_(torch::build_of(&python_)) {
        // A module that makes its names on demand is in the traceback itself.
        const auto other = std::ranges::find_if(
            blame.importers, [&](const Party& party) { return party.module != blame.provider.module; });
        importer_ = other == blame.importers.end() ? Party{} : *other;
    }

    bool explain() {
        const bool is_absent = blame_.kind == "module" && blame_.provider.module.empty();
        if (blame_.kind == "folder") {
            tell_leftover();
            return true;
        }
        if (const auto conflict = find_conflict(true)) {
            tell_conflict(*conflict);
            return !conflict->requirement.is_extra || conflict->installed != nullptr;
        }
        if (is_absent) {
            tell_absence();
            return false;
        }
        if (blame_.kind == "name" || blame_.kind == "module") {
            tell_missing_name();
            return true;
        }
        if (const auto conflict = find_conflict(false)) {
            tell_conflict(*conflict);
            finding_.fixes.back().remark = "the likeliest cause";
        } else if (blame_.kind == "syntax" && importer_.distribution) {
            finding_.summary =
                fmt::format("{} was not written for Python {}", importer_.str(), python_.version.str());
            add_fix(importer_.name(), "pip picks a release that declares this Python", true);
        } else if (blame_.of_host.empty()) {
            offer_later(importer_, "no cause is known; a later release may not have it");
        }
        return blame_.kind == "syntax";
    }

  private:
    torch::Remedies remedies(const torch::Build& build) const {
        return {job_.system(), job_.lua(), python_, build};
    }

    // Many sound environments have an unmet requirement, so first only one that the error points to counts.
    std::optional<Conflict> find_conflict(bool must_show) const {
        std::vector<Party> parties = blame_.importers;
        parties.push_back(blame_.provider);
        const std::string absent =
            blame_.kind == "module" ? program::normalise_name(data_.provider_of(blame_.module)) : "";
        for (const Party& party : parties) {
            for (const program::Requirement& wanted : party.requirements()) {
                const Distribution* const installed = python_.distribution(wanted.name);
                const bool shows = wanted.name == blame_.provider.name() || wanted.name == absent ||
                                   names_package(blame_.error, wanted.name) ||
                                   (blame_.kind.empty() && wanted.name == importer_.name());
                const bool is_unmet = installed != nullptr ? !wheels::is_met_by(wanted, installed->version)
                                                           : shows && blame_.provider.module.empty();
                if (is_unmet && (shows || (!must_show && !wanted.is_extra))) {
                    return Conflict{party, wanted, installed};
                }
            }
        }
        return std::nullopt;
    }

    void add_fix(const std::string& requirement, const std::string& remark, bool reinstall = false) {
        Strings wanted{requirement};
        // A later release may ask for a later torch, which pip would take from the wrong index.
        if (const Distribution* const torch = python_.distribution("torch");
            torch != nullptr && !reinstall && contains(requirement, ">") && !contains(requirement, "<") &&
            needs_torch(requirement.substr(0, requirement.find('>')))) {
            wanted.push_back("torch==" + torch->version);
        }
        if (reinstall) {
            wanted.insert(wanted.begin(), "--no-deps");
        }
        finding_.fixes.push_back({program::install_command(python_, {wanted, "", reinstall}), false, remark});
    }

    // torch comes from the index for its accelerator.
    void reinstall(const Distribution& installed, const std::string& remark) {
        if (build_ && installed.name == "torch") {
            finding_.fixes.push_back({remedies(*build_).reinstall_torch().action, false, remark});
        } else {
            add_fix(fmt::format("{}=={}", installed.name, installed.version), remark, true);
        }
    }

    bool needs_torch(const std::string& name) const {
        const Distribution* const distribution = python_.distribution(name);
        return distribution != nullptr &&
               std::ranges::any_of(requirements_of(*distribution),
                                   [](const program::Requirement& each) { return each.name == "torch"; });
    }

    // What came from a repository or a file is not asked of an index, where the name may be a stranger's.
    void offer_later(const Party& party, const std::string& remark) {
        if (!party.distribution || !program::is_from_index(python_, *party.distribution)) {
            return;
        }
        if (party.name() != "torch") {
            add_fix(fmt::format("{}>{}", party.name(), party.distribution->version), remark);
        } else if (build_) {
            finding_.fixes.push_back(remedies(*build_).later_torch());
        }
    }

    void tell_conflict(const Conflict& conflict) {
        const std::string wanted = conflict.requirement.name + conflict.requirement.specifiers;
        finding_.summary =
            conflict.installed == nullptr
                ? fmt::format("{} needs {}, which is not installed", conflict.party.str(), wanted)
                : fmt::format("{} needs {}, and {} {} is installed", conflict.party.str(), wanted,
                              conflict.installed->name, conflict.installed->version);
        if (conflict.installed != nullptr) {
            finding_.evidence.push_back({"found_in", conflict.installed->site});
        }
        if (build_ && conflict.requirement.name == "torch") {
            finding_.fixes.push_back(remedies(*build_).fit_to_torch(conflict.party.name()));
        } else {
            add_fix(wanted, "");
        }
    }

    void tell_leftover() {
        finding_.summary =
            fmt::format("a folder with no code in it is taken for the package {}", blame_.provider.module);
        finding_.evidence.push_back({"folder", blame_.file});
        if (const auto& installed = blame_.provider.distribution) {
            reinstall(*installed, "its files are gone");
            return;
        }
        finding_.fixes.push_back({fmt::format("mv -nT {} {}", program::path_word(blame_.file),
                                              program::path_word(program::free_path(blame_.file + "-old"))),
                                  false, "and install the package if the job needs it"});
    }

    void tell_absence() {
        const std::string who = importer_.module.empty() ? "the script" : importer_.str();
        const std::string top = blame_.module.substr(0, blame_.module.find('.'));
        const std::string provider = data_.provider_of(top);
        finding_.summary = fmt::format("{} imports {}, which {}", who, blame_.module,
                                       data_.is_standard_name(top)
                                           ? fmt::format("Python {} does not have", python_.version.str())
                                           : "is not installed");
        const Distribution* const installed = python_.distribution(provider.substr(0, provider.find('<')));
        if (installed != nullptr && contains(provider, "<")) {
            finding_.summary = fmt::format("{} imports {}, which {} {} no longer has", who, blame_.module,
                                           installed->name, installed->version);
        }
        if (installed != nullptr && !contains(provider, "<")) {
            reinstall(*installed, "its files are gone");
        } else if (!provider.empty() && top == blame_.module) {
            add_fix(provider, data_.providers.contains(top) ? "" : "if that is its name on the index");
        }
        offer_later(importer_, "a later release may do without");
    }

    // The lowest release of the provider that these ask for.
    std::optional<Version> least_wanted(const std::vector<Distribution>& askers) const {
        std::optional<Version> least;
        for (const Distribution& asker : askers) {
            for (const program::Requirement& wanted : requirements_of(asker)) {
                if (wanted.name == blame_.provider.name() && (!wanted.is_extra || askers.size() == 1)) {
                    least = std::max(least, wanted.lower_bound());
                }
            }
        }
        return least;
    }

    void tell_missing_name() {
        const Party& provider = blame_.provider;
        const std::string name = blame_.module + (blame_.name.empty() ? "" : '.' + blame_.name);
        const std::string holder =
            provider.module.empty() ? "Python " + python_.version.str() : provider.str();
        const bool is_inner =
            importer_.module.empty() && !blame_.importers.empty() &&
            replace_all(python_.script.statements[blame_.statement].subject, ":", ".") != name;
        if (is_inner && provider.distribution) {
            finding_.summary = fmt::format("{} lacks its own {}", holder, name);
            reinstall(*provider.distribution, "its files are incomplete, or of two releases");
            return;
        }
        finding_.summary =
            fmt::format("{} needs {}, which {} does not have",
                        importer_.module.empty() ? "the script" : importer_.str(), name, holder);
        if (!importer_.distribution) {
            offer_later(provider,
                        "if the name is newer; else install the release that this code was written for");
        } else if (provider.name() == "torch" && !seems_later(importer_, provider)) {
            offer_later(importer_, "a later release may do without");
            offer_later(provider, "");
        } else if (provider.module.empty() || seems_later(provider, importer_)) {
            offer_way_back();
        } else {
            offer_later(provider, fmt::format("it seems older than {}", importer_.name()));
            offer_later(importer_, "if the name was dropped instead");
        }
    }

    // The provider has dropped the name. Going back is the surer way, unless another package stands in it.
    void offer_way_back() {
        const Party& provider = blame_.provider;
        const auto own = least_wanted({importer_.distribution.value()});
        const bool can_go_back = own && provider.distribution &&
                                 own->series() < Version::of(provider.distribution->version).series();
        const Version all = can_go_back ? least_wanted(python_.distributions).value_or(*own) : Version{};
        const bool is_free = can_go_back && all.series() <= own->series();
        if (!is_free) {
            offer_later(importer_, "a later release may do without");
        }
        if (can_go_back) {
            add_fix(fmt::format("{}>={},<{}.{}", provider.name(),
                                (is_free ? std::max(*own, all) : *own).str(), own->part(0), own->part(1) + 1),
                    fmt::format("the oldest series that {} accepts", importer_.name()));
        }
        if (is_free) {
            offer_later(importer_, "a later release may do without");
        }
    }

    const Job& job_;
    const program::Interpreter& python_;
    const Blame& blame_;
    Finding& finding_;
    packages::PackageData data_;
    std::optional<torch::Build> build_;
    Party importer_;  // the package whose line failed; empty if that is the script's
};

}  // namespace

bool blame_packages(const Job& job, const Blame& blame, Finding& finding) {
    return Disagreement(job, blame, finding).explain();
}

}  // namespace torch_env::imports
