#include "torch/remedies.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "program/install.hpp"
#include "program/packages.hpp"
#include "torch/labels.hpp"

namespace torch_env::torch {
namespace {

using loader::LoadFailure;
using Kind = LoadFailure::Kind;

Json table_of_indexes(Lua& lua) {
    return lua.data("torch_indexes").value_or(Json::object());
}

// The index that a version such as 2.3.0+cu121 has come from. Empty for PyPI, and for a site's own label.
std::string index_of(Lua& lua, const std::string& version) {
    const std::string local = version.substr(std::min(version.find('+'), version.size()));
    const auto labels_it = [&local](const Toolkit* toolkit) {
        return toolkit->stack != Stack::cuda && toolkit->companion.empty() &&
               local.starts_with(fmt::format("+{}", stack_name(toolkit->stack)));
    };
    const bool official = local == "+cpu" || (local.starts_with("+cu") && parse_integer(local.substr(3))) ||
                          std::ranges::any_of(all_toolkits(), labels_it);
    return official ? index_url(lua, local.substr(1)) : "";
}

struct Index {
    Platform platform;
    std::optional<Version> first;  // the series of torch that it has
    Version last;

    bool has(const Version& torch) const { return first <= torch.series() && torch.series() <= last; }
};

// Those of this platform's major release, which the same drivers serve. The oldest first.
std::vector<Index> indexes_like(Lua& lua, const Platform& wanted) {
    std::vector<Index> indexes;
    for (const Json& entry : table_of_indexes(lua).value("indexes", Json::array())) {
        const Platform platform{wanted.stack, entry.value("release", "")};
        if (entry.value("stack", "") == stack_name(wanted.stack) &&
            platform.version().part(0) == wanted.version().part(0)) {
            indexes.push_back({platform, Version::parse(entry.value("first", "")),
                               Version::of(entry.value("last", "999"))});
        }
    }
    return indexes;
}

// Not newer than `wanted` if there is such a one: the driver may be no newer.
std::optional<Index> choose_index(Lua& lua, const Platform& wanted, const Version& torch) {
    std::optional<Index> best;
    for (const Index& index : indexes_like(lua, wanted)) {
        const Version series = index.platform.version().series();
        // Of rocm6.2 and rocm6.2.4, the one that has this torch.
        const bool is_worse =
            best && best->has(torch) && !index.has(torch) && best->platform.version().series() == series;
        if (!best || (series <= wanted.version().series() && !is_worse)) {
            best = index;
        }
    }
    return best;
}

Strings with_companions(const program::Interpreter& python, const std::string& torch) {
    Strings packages{torch};
    for (const char* companion : {"torchvision", "torchaudio"}) {
        if (python.distribution(companion) != nullptr) {
            packages.emplace_back(companion);
        }
    }
    return packages;
}

// Some releases of torchvision and torchaudio do not say which torch they are for, so pip cannot tell.
std::string companion_for(Lua& lua, const Build& build, const std::string& name) {
    const Json rule = lua.data("companions").value_or(Json::object()).value(name, Json::object());
    const Json series =
        rule.value("series", Json::object()).value(std::to_string(build.release().part(0)), Json());
    if (!series.is_array() || series.size() != 2) {
        return name;
    }
    const Version own{{series[0].get<int>(), series[1].get<int>() + build.release().part(1)}};
    const auto stable = Version::parse(rule.value("stable", ""));
    return stable && own >= *stable ? fmt::format("{}<{}.{}", name, own.part(0), own.part(1) + 1)
                                    : fmt::format("{}=={}.*", name, own.str());
}

}  // namespace

std::string index_url(Lua& lua, const std::string& label) {
    const Json url = table_of_indexes(lua).value("url", Json());
    return (url.is_string() ? url.get<std::string>() : "https://download.pytorch.org/whl/") + label;
}

// pip's version of it, which unlike torch.__version__ has no +cu121 if it came from PyPI.
std::string Remedies::installed_version() const {
    const program::Distribution* torch = python.distribution("torch");
    return torch != nullptr && torch->site == parent_path(build.folder) ? torch->version
                                                                        : build.release().str();
}

Fix Remedies::reinstall(const Owner& owner) const {
    if (owner.conda) {
        return {program::conda_install_command(
            python, {"--force-reinstall", fmt::format("{}={}", owner.name, owner.version)})};
    }
    return {
        program::pip_install_command(python, {{"--no-deps", fmt::format("{}=={}", owner.name, owner.version)},
                                              index_of(lua, owner.version),
                                              true})};
}

// Asking for the installed torch again makes pip put its requirements right.
Fix Remedies::restore_requirements() const {
    const std::string version = installed_version();
    return {program::pip_install_command(python, {{"torch==" + version}, index_of(lua, version)}), false,
            "installs the nvidia-* packages that this torch requires"};
}

std::optional<Fix> Remedies::mend_missing(const std::string& library) const {
    if (const auto owner = owner_of_name(system, python, file_name(library));
        owner && !system.file(owner->path).usable()) {
        return reinstall(*owner);
    }
    const auto is_absent_wheel = [this](const std::string& requirement) {
        const std::string name = program::requirement_name(requirement);
        return name.starts_with("cuda-toolkit") ||
               (name.starts_with("nvidia-") && python.distribution(name) == nullptr);
    };
    const bool is_nvidias = library.starts_with("libcu") || library.starts_with("libn");
    if (is_nvidias && std::ranges::any_of(requirements(system, build), is_absent_wheel)) {
        return restore_requirements();
    }
    if (is_from_conda(system, build)) {
        return Fix{program::conda_install_command(python, {"pytorch=" + build.release().str()}), false,
                   "puts its dependencies right"};
    }
    return std::nullopt;
}

// The file is sound, but too old for what needs it.
Fix Remedies::update(const Owner& owner) const {
    const std::string later = fmt::format("{}>{}", owner.name, owner.version);
    if (owner.conda) {
        return {program::conda_install_command(python, {later})};
    }
    for (const std::string& requirement : requirements(system, build)) {
        if (program::requirement_name(requirement) == owner.name && contains(requirement, "==")) {
            return contains(requirement, "==" + owner.version) ? reinstall(owner) : restore_requirements();
        }
    }
    return owner.name == "torch" ? reinstall(owner) : Fix{program::pip_install_command(python, {{later}})};
}

Fix Remedies::mend_package(const Diagnosis& diagnosis, const Owner& owner) const {
    if (owner.conda) {
        return {program::conda_install_command(python, {"pytorch=" + build.release().str(), owner.name}),
                false, "picks the build for this torch"};
    }
    const program::Distribution* distribution = python.distribution(owner.name);
    const auto pin = distribution == nullptr ? std::nullopt : pinned_torch(system, *distribution);
    // These two are published beside every torch, and never as source.
    if (is_one_of(owner.name, "torchvision torchaudio") ||
        (pin && (*pin != build.release() || diagnosis.mismatch == Diagnosis::Mismatch::release))) {
        return fit_to_torch(owner.name);
    }
    // What did not come from an index must not be asked of one: that name there may be a stranger's.
    const bool from_index = distribution != nullptr && !exists(distribution->metadata + "/direct_url.json");
    Strings arguments =
        from_index ? Strings{"--no-binary", owner.name, owner.name} : Strings{"SOURCE_FOLDER"};
    arguments.insert(arguments.begin(), {"--no-deps", "--no-cache-dir", "--no-build-isolation"});
    // In the spelling of flash-attn's file names, which others follow.
    const auto new_abi = uses_cxx11_abi(system, build);
    return {program::pip_install_command(python, {arguments, "", true}), false,
            fmt::format("compiles it{}; or take its wheel for {}, torch{}{}, cp{}{}",
                        from_index ? "" : " from your source", build.platform.profile_name(),
                        build.release().series().str(),
                        new_abi ? fmt::format(", cxx11abi{}", *new_abi ? "TRUE" : "FALSE") : "",
                        python.version.part(0), python.version.part(1))};
}

Fix Remedies::replace_torch(const Platform& platform) const {
    if (platform.stack == Stack::cuda && is_from_conda(system, build)) {
        Action install = program::conda_install_command(
            python, {"pytorch=*=cuda*", fmt::format("cuda-version={}", platform.version().part(0))});
        install.command.insert(0, fmt::format("CONDA_OVERRIDE_CUDA={} ", shell_quote(platform.release)));
        return {install};
    }
    const std::optional<Index> index = choose_index(lua, platform, build.release());
    const std::string torch =
        index && index->has(build.release()) ? "torch==" + build.release().str() : "torch";
    const std::string label = (index ? index->platform : platform).wheel_label();
    return {
        program::pip_install_command(python, {with_companions(python, torch), index_url(lua, label), true})};
}

Fix Remedies::later_torch() const {
    if (is_from_conda(system, build)) {
        return {program::conda_install_command(python, {"pytorch>" + build.release().str()})};
    }
    Index furthest{.platform = build.platform, .last = build.release()};
    for (const Index& index : indexes_like(lua, build.platform)) {
        if (index.last > furthest.last) {
            furthest = index;
        }
    }
    return {program::pip_install_command(python, {with_companions(python, "torch>" + build.release().str()),
                                                  index_url(lua, furthest.platform.wheel_label())}),
            false, "a later PyTorch"};
}

Fix Remedies::fit_to_torch(const std::string& name) const {
    const std::string version = installed_version();
    const std::string wanted = companion_for(lua, build, name);
    const program::Distribution* const distribution = python.distribution(name);
    // Only these are on torch's indexes. PyPI has one build of each release, and it may be the one at fault.
    std::string index = wanted != name || name == "xformers" ? index_of(lua, version) : "";
    if (index.empty() && wanted != name && distribution != nullptr && !contains(distribution->version, "+")) {
        const Version has = Version::of(distribution->version);
        const Version bound = Version::of(wanted.substr(wanted.find_first_of("0123456789")));
        const bool is_that_release = contains(wanted, "<") ? has < bound : has.series() == bound;
        const bool is_for_this_torch =
            is_that_release && (contains(wanted, "<") || has.part(2) == build.release().part(2));
        index = is_for_this_torch ? index_url(lua, build.platform.wheel_label()) : "";
    }
    const program::Installation installation{{"torch==" + version, wanted}, index};
    if (const std::string site = distribution == nullptr ? "" : distribution->site;
        !site.empty() && !is_inside(site, python.prefix) && !is_inside(site, python.base_prefix) &&
        site != python.user_site) {
        // pip removes nothing from outside its environment.
        return {program::pip_install_command(python, installation), false,
                fmt::format("after taking {} off PYTHONPATH", site)};
    }
    return {program::install_anew_command(python, name, installation), false,
            "picks the release for this torch"};
}

Fix Remedies::mend_gap(const Gap& gap) const {
    return gap.kind == Gap::Kind::no_requirement ? Fix{program::install_command(python, {{gap.subject}})}
                                                 : reinstall_torch();
}

Fix Remedies::reinstall_torch() const {
    const auto owner = owner_of(system, python, join_path(build.folder, "__init__.py"));
    return owner ? reinstall(*owner) : Fix{program::install_command(python, {{"torch"}, "", true})};
}

std::optional<Fix> Remedies::mend_fault(const Diagnosis& diagnosis) const {
    const LoadFailure& failure = diagnosis.fault.failure;
    if (diagnosis.mismatch != Diagnosis::Mismatch::none) {
        const Owner unrecorded{.name = diagnosis.fault.package->name};
        return mend_package(diagnosis, owner_of(system, python, diagnosis.fault.file).value_or(unrecorded));
    }
    if (failure.kind == Kind::missing) {
        return mend_missing(failure.name);
    }
    const auto owner = failure.library ? owner_of(system, python, failure.library->path) : std::nullopt;
    if (!owner ||
        (failure.kind != Kind::broken && failure.kind != Kind::version && failure.kind != Kind::symbol)) {
        return std::nullopt;
    }
    return failure.kind == Kind::broken ? reinstall(*owner) : update(*owner);
}

}  // namespace torch_env::torch
