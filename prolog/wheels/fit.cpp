#include "wheels/fit.hpp"

#include <algorithm>
#include <array>

namespace torch_env::wheels {
namespace {

bool suits_python(const std::string& tag, const std::string& abi, const Wanted& wanted) {
    const std::optional<Version> python = python_of_tag(tag);
    if (tag.starts_with("py")) {
        return abi == "none" && tag.starts_with("py3") && python <= wanted.python;
    }
    if (!tag.starts_with("cp") || !python) {
        return false;
    }
    if (abi == "abi3") {
        return *python <= wanted.python && !wanted.free_threaded;
    }
    return *python == wanted.python && (abi == "none" || abi.ends_with('t') == wanted.free_threaded);
}

std::string python_misfit(const Wheel& wheel, const Wanted& wanted) {
    for (const std::string& tag : wheel.pythons) {
        for (const std::string& abi : wheel.abis) {
            if (suits_python(tag, abi, wanted)) {
                return "";
            }
        }
    }
    const std::string tag = join(wheel.pythons, ".");
    const std::optional<Version> python = tag.starts_with("cp") ? python_of_tag(tag) : std::nullopt;
    const std::string abi = join(wheel.abis, ".");
    const char* variant = abi == "abi3" ? " or later" : abi.ends_with('t') ? "t" : "";
    return fmt::format("is for Python {}, not {}{}", python ? python->str() + variant : tag,
                       wanted.python.str(), wanted.free_threaded ? "t" : "");
}

struct LinuxTag {
    std::string machine;
    Version glibc;
};

std::optional<LinuxTag> read_linux_tag(std::string_view tag) {
    constexpr std::array<std::pair<std::string_view, int>, 4> named = {
        {{"linux_", 0}, {"manylinux1_", 5}, {"manylinux2010_", 12}, {"manylinux2014_", 17}}};
    for (const auto& [prefix, glibc] : named) {
        if (tag.starts_with(prefix)) {
            return LinuxTag{std::string(tag.substr(prefix.size())), {{2, glibc}}};
        }
    }
    const Strings parts = split(tag, '_');
    const auto glibc = parts.size() > 3 && parts[0] == "manylinux"
                           ? Version::parse(fmt::format("{}.{}", parts[1], parts[2]))
                           : std::nullopt;
    return glibc ? std::optional(LinuxTag{join({parts.begin() + 3, parts.end()}, "_"), *glibc})
                 : std::nullopt;
}

std::string system_misfit(const std::string& tag, const Wanted& wanted) {
    const std::optional<LinuxTag> system = read_linux_tag(tag);
    if (!system) {
        return tag == "any" ? "" : fmt::format("is for {}, not Linux with glibc", tag);
    }
    if (system->machine != wanted.machine) {
        return fmt::format("is for {}, not {}", system->machine, wanted.machine);
    }
    return system->glibc <= wanted.glibc ? ""
                                         : fmt::format("needs glibc {}, and the nodes have {}",
                                                       system->glibc.str(), wanted.glibc.str());
}

std::string build_name(const Platform& platform) {
    return platform.stack == Stack::cpu ? "CPU-only" : platform.title();
}

}  // namespace

std::optional<Version> python_of_tag(std::string_view tag) {
    return tag.size() > 3 ? Version::parse(fmt::format("{}.{}", tag[2], tag.substr(3))) : std::nullopt;
}

std::string tags_misfit(const Wheel& wheel, const Wanted& wanted) {
    std::string misfit = "names no platform";
    for (auto tag = wheel.systems.begin(); tag != wheel.systems.end() && !misfit.empty(); ++tag) {
        misfit = system_misfit(*tag, wanted);
    }
    return misfit.empty() ? python_misfit(wheel, wanted) : misfit;
}

std::string build_misfit(const Platform& build, const Wanted& wanted) {
    const Version own = build.version().series();
    const Version profile = wanted.platform.version().series();
    // A build runs on a later toolkit of its own major, but not always on an earlier one.
    const bool release_fits = build.release.empty() || wanted.platform.release.empty() ||
                              (own.part(0) == profile.part(0) && own <= profile);
    if (build.stack != wanted.platform.torch_stack() || !release_fits) {
        if (const std::string_view companion = toolkit_of(wanted.platform.stack).companion;
            !companion.empty()) {
            return fmt::format("is a {} build, and {} goes with a CPU build", build_name(build),
                               replace_all(companion, "-", "_"));
        }
        return fmt::format("is a {} build, and the profile is for {}", build_name(build),
                           wanted.platform.stack == Stack::cpu ? "the CPU" : wanted.platform.title());
    }
    if (build.stack == Stack::cuda && !wanted.driver.empty() &&
        Version::parse(wanted.driver) < Version::parse(wanted.oldest_driver)) {
        return fmt::format("needs NVIDIA driver {}, and the nodes have {}", wanted.oldest_driver,
                           wanted.driver);
    }
    return "";
}

}  // namespace torch_env::wheels
