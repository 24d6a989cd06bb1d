#include "torch/remedies.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "program/install.hpp"
#include "program/packages.hpp"
#include "torch/labels.hpp"
#include "torch/packages.hpp"

namespace torch_env::torch {
namespace {

using loader::LoadFailure;
using program::Interpreter;
using Kind = LoadFailure::Kind;

constexpr std::string_view official_index = "https://download.pytorch.org/whl/";

// pip's version of it, which unlike torch.__version__ has no +cu121 if it came from PyPI.
std::string installed_version(const Interpreter& interpreter, const Build& build) {
    const program::Distribution* torch = interpreter.distribution("torch");
    return torch != nullptr && torch->site == parent_path(build.folder) ? torch->version
                                                                        : build.release().str();
}

std::string index_of(const std::string& version) {
    const std::string local = version.substr(std::min(version.find('+'), version.size()));
    const auto labels_it = [&local](const Toolkit* toolkit) {
        return toolkit->stack != Stack::cuda && toolkit->companion.empty() &&
               local.starts_with(fmt::format("+{}", stack_name(toolkit->stack)));
    };
    const bool official = local == "+cpu" || (local.starts_with("+cu") && parse_integer(local.substr(3))) ||
                          std::ranges::any_of(all_toolkits(), labels_it);
    return official ? fmt::format("{}{}", official_index, local.substr(1)) : "";
}

Fix reinstall(const Interpreter& interpreter, const Owner& owner) {
    if (owner.conda) {
        return {program::conda_install_command(
            interpreter, {"--force-reinstall", fmt::format("{}={}", owner.name, owner.version)})};
    }
    return {program::pip_install_command(
        interpreter,
        {{"--no-deps", fmt::format("{}=={}", owner.name, owner.version)}, index_of(owner.version), true})};
}

std::string requirement_name(const std::string& requirement) {
    return program::normalise_name(requirement.substr(0, requirement.find_first_of(" ([<>=!~;")));
}

// Asking for the installed torch again makes pip put its requirements right.
Fix restore_requirements(const Interpreter& interpreter, const Build& build) {
    const std::string version = installed_version(interpreter, build);
    return {program::pip_install_command(interpreter, {{"torch==" + version}, index_of(version)}), false,
            "installs the nvidia-* packages that this torch requires"};
}

std::optional<Fix> mend_missing(loader::System& system, const Interpreter& interpreter, const Build& build,
                                const LoadFailure& failure) {
    if (const auto owner = owner_of_name(system, interpreter, file_name(failure.name));
        owner && !system.file(owner->path).usable()) {
        return reinstall(interpreter, *owner);
    }
    const auto is_absent_wheel = [&interpreter](const std::string& requirement) {
        const std::string name = requirement_name(requirement);
        return name.starts_with("cuda-toolkit") ||
               (name.starts_with("nvidia-") && interpreter.distribution(name) == nullptr);
    };
    const bool is_nvidias = failure.name.starts_with("libcu") || failure.name.starts_with("libn");
    if (is_nvidias && std::ranges::any_of(requirements(system, build), is_absent_wheel)) {
        return restore_requirements(interpreter, build);
    }
    if (installer_of(system, build) == Installer::conda) {
        return Fix{program::conda_install_command(interpreter, {"pytorch=" + build.release().str()}), false,
                   "puts its dependencies right"};
    }
    return std::nullopt;
}

// The file is sound, but too old for what needs it.
Fix update(loader::System& system, const Interpreter& interpreter, const Build& build, const Owner& owner) {
    if (owner.conda) {
        return {
            program::conda_install_command(interpreter, {fmt::format("{}>{}", owner.name, owner.version)})};
    }
    for (const std::string& requirement : requirements(system, build)) {
        if (requirement_name(requirement) == owner.name && contains(requirement, "==")) {
            return contains(requirement, "==" + owner.version) ? reinstall(interpreter, owner)
                                                               : restore_requirements(interpreter, build);
        }
    }
    return owner.name == "torch" ? reinstall(interpreter, owner)
                                 : Fix{program::pip_install_command(
                                       interpreter, {{fmt::format("{}>{}", owner.name, owner.version)}})};
}

// In the spelling of flash-attn's file names, which others follow.
std::string wheel_tags(loader::System& system, const Interpreter& interpreter, const Build& build) {
    const auto new_abi = uses_cxx11_abi(system, build);
    return fmt::format("{}, torch{}.{}{}, cp{}{}", build.platform.profile_name(), build.release().part(0),
                       build.release().part(1),
                       new_abi ? fmt::format(", cxx11abi{}", *new_abi ? "TRUE" : "FALSE") : "",
                       interpreter.version.part(0), interpreter.version.part(1));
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

Fix mend_package(loader::System& system, Lua& lua, const Interpreter& interpreter, const Build& build,
                 const Diagnosis& diagnosis, const Owner& owner) {
    if (owner.conda) {
        return {program::conda_install_command(interpreter, {"pytorch=" + build.release().str(), owner.name}),
                false, "picks the build for this torch"};
    }
    const program::Distribution* distribution = interpreter.distribution(owner.name);
    const auto pin = distribution == nullptr ? std::nullopt : pinned_torch(system, *distribution);
    // These two are published beside every torch, and never as source.
    const bool is_companion = owner.name == "torchvision" || owner.name == "torchaudio";
    if (is_companion ||
        (pin && (*pin != build.release() || diagnosis.mismatch == Diagnosis::Mismatch::release))) {
        return fit_to_torch(lua, interpreter, build, owner.name);
    }
    // What did not come from an index must not be asked of one: that name there may be a stranger's.
    const bool from_index = distribution != nullptr && !exists(distribution->metadata + "/direct_url.json");
    Strings arguments = {"--no-deps", "--no-cache-dir", "--no-build-isolation"};
    for (const std::string& word :
         from_index ? Strings{"--no-binary", owner.name, owner.name} : Strings{"SOURCE_FOLDER"}) {
        arguments.push_back(word);
    }
    return {program::pip_install_command(interpreter, {arguments, "", true}), false,
            fmt::format("{}; or take its wheel for {}",
                        from_index ? "compiles it" : "compiles it from your source",
                        wheel_tags(system, interpreter, build))};
}

struct Index {
    Platform platform;
    bool has_release = false;
};

// Of the same major release, and not newer than `wanted` if there is such a one: the driver may be no newer.
std::optional<Index> choose_index(const Json& table, const Platform& wanted, const Version& torch) {
    const auto minor_of = [](const Version& version) { return Version{{version.part(0), version.part(1)}}; };
    std::optional<Index> best;
    for (const Json& entry : table.value("indexes", Json::array())) {
        const Platform platform{wanted.stack, entry.value("release", "")};
        if (entry.value("stack", "") != stack_name(wanted.stack) ||
            platform.version().part(0) != wanted.version().part(0)) {
            continue;
        }
        const auto last = Version::parse(entry.value("last", ""));
        const Index index{platform, Version::parse(entry.value("first", "")) <= minor_of(torch) &&
                                        (!last || minor_of(torch) <= last)};
        // Of rocm6.2 and rocm6.2.4, the one that has this torch.
        const bool is_worse = best && best->has_release && !index.has_release &&
                              minor_of(best->platform.version()) == minor_of(platform.version());
        if (!best || (minor_of(platform.version()) <= minor_of(wanted.version()) && !is_worse)) {
            best = index;
        }
    }
    return best;
}

}  // namespace

Fix replace_torch(loader::System& system, Lua& lua, const Interpreter& interpreter, const Build& build,
                  const Platform& platform) {
    if (platform.stack == Stack::cuda && installer_of(system, build) == Installer::conda) {
        Action install = program::conda_install_command(
            interpreter, {"pytorch=*=cuda*", fmt::format("cuda-version={}", platform.version().part(0))});
        install.command.insert(0, fmt::format("CONDA_OVERRIDE_CUDA={} ", shell_quote(platform.release)));
        return {install};
    }
    const Json table = lua.data("torch_indexes").value_or(Json::object());
    const Index index = choose_index(table, platform, build.release()).value_or(Index{platform});
    Strings packages = {index.has_release ? "torch==" + build.release().str() : "torch"};
    for (const char* companion : {"torchvision", "torchaudio"}) {
        if (interpreter.distribution(companion) != nullptr) {
            packages.emplace_back(companion);
        }
    }
    return {program::pip_install_command(
        interpreter,
        {packages, table.value("url", std::string(official_index)) + index.platform.wheel_label(), true})};
}

Fix later_torch(loader::System& system, Lua& lua, const Interpreter& interpreter, const Build& build) {
    if (installer_of(system, build) == Installer::conda) {
        return {program::conda_install_command(interpreter, {"pytorch>" + build.release().str()})};
    }
    Strings packages{"torch>" + build.release().str()};
    for (const char* companion : {"torchvision", "torchaudio"}) {
        if (interpreter.distribution(companion) != nullptr) {
            packages.emplace_back(companion);
        }
    }
    // The index of this major release that goes furthest. The same drivers serve it.
    std::string label = build.platform.wheel_label();
    Version furthest = build.release();
    const Json table = lua.data("torch_indexes").value_or(Json::object());
    for (const Json& entry : table.value("indexes", Json::array())) {
        const Platform platform{build.platform.stack, entry.value("release", "")};
        if (const Version last = Version::of(entry.value("last", "999"));
            entry.value("stack", "") == stack_name(platform.stack) &&
            platform.version().part(0) == build.platform.version().part(0) && last > furthest) {
            furthest = last;
            label = platform.wheel_label();
        }
    }
    return {program::pip_install_command(interpreter, {packages, fmt::format("{}{}", official_index, label)}),
            false, "a later PyTorch"};
}

Fix fit_to_torch(Lua& lua, const Interpreter& interpreter, const Build& build, const std::string& name) {
    const std::string version = installed_version(interpreter, build);
    const std::string wanted = companion_for(lua, build, name);
    const program::Distribution* const distribution = interpreter.distribution(name);
    // Only these are on torch's indexes. PyPI has one build of each release, and it may be the one at fault.
    std::string index = wanted != name || name == "xformers" ? index_of(version) : "";
    if (index.empty() && wanted != name && distribution != nullptr && !contains(distribution->version, "+")) {
        const Version has = Version::of(distribution->version);
        const Version bound = Version::of(wanted.substr(wanted.find_first_of("0123456789")));
        const bool is_that_release =
            contains(wanted, "<") ? has < bound : Version{{has.part(0), has.part(1)}} == bound;
        const bool is_for_this_torch =
            is_that_release && (contains(wanted, "<") || has.part(2) == build.release().part(2));
        index = is_for_this_torch ? fmt::format("{}{}", official_index, build.platform.wheel_label()) : "";
    }
    const program::Installation installation{{"torch==" + version, wanted}, index};
    if (const std::string site = distribution == nullptr ? "" : distribution->site;
        !site.empty() && !is_inside(site, interpreter.prefix) && !is_inside(site, interpreter.base_prefix) &&
        site != interpreter.user_site) {
        // pip removes nothing from outside its environment.
        return {program::pip_install_command(interpreter, installation), false,
                fmt::format("after taking {} off PYTHONPATH", site)};
    }
    return {program::install_anew_command(interpreter, name, installation), false,
            "picks the release for this torch"};
}

Fix mend_gap(loader::System& system, const Interpreter& interpreter, const Build& build, const Gap& gap) {
    return gap.kind == Gap::Kind::no_requirement ? Fix{program::install_command(interpreter, {{gap.subject}})}
                                                 : reinstall_torch(system, interpreter, build);
}

Fix reinstall_torch(loader::System& system, const Interpreter& interpreter, const Build& build) {
    if (const auto owner = owner_of(system, interpreter, join_path(build.folder, "__init__.py"))) {
        return reinstall(interpreter, *owner);
    }
    return {program::install_command(interpreter, {{"torch"}, "", true})};
}

std::optional<Fix> mend_fault(loader::System& system, Lua& lua, const Interpreter& interpreter,
                              const Build& build, const Diagnosis& diagnosis) {
    const LoadFailure& failure = diagnosis.fault.failure;
    if (diagnosis.mismatch != Diagnosis::Mismatch::none) {
        const Owner unrecorded{.name = diagnosis.fault.package->name};
        return mend_package(system, lua, interpreter, build, diagnosis,
                            owner_of(system, interpreter, diagnosis.fault.file).value_or(unrecorded));
    }
    if (failure.kind == Kind::missing) {
        return mend_missing(system, interpreter, build, failure);
    }
    const auto owner = failure.library ? owner_of(system, interpreter, failure.library->path) : std::nullopt;
    if (!owner ||
        (failure.kind != Kind::broken && failure.kind != Kind::version && failure.kind != Kind::symbol)) {
        return std::nullopt;
    }
    return failure.kind == Kind::broken ? reinstall(interpreter, *owner)
                                        : update(system, interpreter, build, *owner);
}

}  // namespace torch_env::torch
