#include "wheels/wheelhouse.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/files.hpp"
#include "wheels/archive.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::wheels {
namespace {

using Wheels = std::vector<const Wheel*>;

constexpr std::size_t most_wheel_files = 200'000;

bool is_release(const Version& release, const Version& named) {
    return std::ranges::mismatch(named.parts, release.parts).in1 == named.parts.end();
}

std::string name_misfit(const Wheel& wheel, const Wanted& wanted, const Pairs& pairs) {
    std::string misfit = tags_misfit(wheel, wanted);
    if (!misfit.empty() || (wheel.package != "torch" && !pairs.is_companion(wheel.package))) {
        return misfit;
    }
    if (wheel.package == npu_package) {
        return wanted.platform.stack == Stack::cann ? pairs.cann_misfit(wheel, wanted.platform.release)
                                                    : "is for Ascend NPUs, and the profile is not";
    }
    if (wheel.package == "torch" && wanted.torch && !is_release(wheel.release, *wanted.torch)) {
        return fmt::format("is not the torch {} that was asked for", wanted.torch->str());
    }
    const std::optional<Platform> build = wheel.platform();
    return build ? build_misfit(*build, wanted) : "";
}

// The build nearest to the profile's, and among those the newest. A name that states none may be any.
void rank(Wheels& wheels, const Wanted& wanted) {
    std::vector<std::pair<std::tuple<Version, Version, int>, const Wheel*>> keyed;
    for (const Wheel* wheel : wheels) {
        const Version build = wheel->platform().value_or(Platform{}).version();
        const Version toolkit = wanted.platform.torch_stack() == Stack::cpu ? Version{} : build;
        keyed.push_back({{toolkit.series(), wheel->release, wheel->stage}, wheel});
    }
    std::ranges::stable_sort(keyed,
                             [](const auto& one, const auto& other) { return one.first > other.first; });
    std::ranges::transform(keyed, wheels.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace

Result<Wheelhouse> Wheelhouse::read(const std::string& path, std::string_view prefix) {
    Wheelhouse house;
    house.folder_ = path;
    auto entries = list_directory(path);
    if (!entries && exists(path) && !is_directory(path)) {
        house.folder_ = parent_path(path);
        entries = std::vector<DirectoryEntry>{{file_name(path)}};
    }
    if (!entries) {
        return failure(entries.error());
    }
    if (entries->size() > most_wheel_files) {
        return failure(ErrorKind::invalid, "{} has more than {} files", path, most_wheel_files);
    }
    for (const auto& [name, type] : *entries) {
        if (name.starts_with('.') || to_lower(name.substr(0, prefix.size())) != prefix) {
            continue;
        }
        Result<Wheel> wheel =
            type == DirectoryEntry::Type::directory
                ? failure(ErrorKind::invalid, "is a folder, and pip does not look into those")
                : read_name(name);
        if (wheel) {
            house.wheels_.push_back(std::move(*wheel));
        } else {
            house.strangers_.push_back({name, wheel.error().message});
        }
    }
    return house;
}

std::string Wheelhouse::path_of(const Wheel& wheel) const {
    return join_path(folder_, wheel.file);
}

std::string Wheelhouse::contents_misfit(const Wheel& torch, const Wanted& wanted) const {
    const Result<Stack> stack = stack_in_archive(path_of(torch));
    if (stack) {
        return build_misfit({*stack, ""}, wanted);
    }
    return wanted.platform.torch_stack() == Stack::cpu
               ? ""
               : "does not name its build (no +cu or +rocm), and " + stack.error().message;
}

bool Wheelhouse::go_together(const Wheel& torch, const Wheel& companion, const Pairs& pairs) const {
    if (!pairs.is_stable(companion)) {
        return pairs.go_together(torch, companion, "");
    }
    const auto [required, is_new] = required_torch_.try_emplace(companion.file);
    if (is_new) {
        required->second = required_torch(metadata_in_archive(path_of(companion)));
    }
    return pairs.go_together(torch, companion, required->second);
}

Selection Wheelhouse::select(const Wanted& wanted, const Pairs& pairs) const {
    Selection selection;
    Wheels torches;
    Wheels companions;
    for (const Wheel& wheel : wheels_) {
        if (std::string misfit = name_misfit(wheel, wanted, pairs); !misfit.empty()) {
            selection.misfits[&wheel] = std::move(misfit);
        } else if (wheel.package == "torch" || pairs.is_companion(wheel.package)) {
            (wheel.package == "torch" ? torches : companions).push_back(&wheel);
        }
    }
    rank(torches, wanted);
    rank(companions, wanted);
    const auto partner = [&](const Wheel& torch, std::string_view package) {
        const auto found = std::ranges::find_if(companions, [&](const Wheel* companion) {
            return companion->package == package && go_together(torch, *companion, pairs);
        });
        return found == companions.end() ? nullptr : *found;
    };

    // Holding each against each would cost the square of their number.
    std::map<std::pair<std::string, Version>, Wheels> by_release;
    for (const Wheel* companion : companions) {
        by_release[{companion->package, companion->release}].push_back(companion);
    }
    std::set<const Wheel*> paired;
    const auto made_for = [&](const Wheel& torch, const std::string& package) {
        Wheels made = by_release[{package, pairs.release_for(torch, package).value_or(Version{})}];
        std::erase_if(made, [&](const Wheel* one) { return !go_together(torch, *one, pairs); });
        return made;
    };

    for (const Wheel* torch : torches) {
        std::string misfit;
        if (wanted.platform.stack == Stack::cann && made_for(*torch, std::string(npu_package)).empty()) {
            misfit = "has no torch_npu here that goes with it and with CANN " + wanted.platform.release;
        } else if (!torch->platform()) {
            misfit = selection.fitting.empty()
                         ? contents_misfit(*torch, wanted)
                         : "does not name its build, and was not opened: another is better";
        }
        if (misfit.empty()) {
            selection.fitting.push_back(torch);
        } else {
            selection.misfits[torch] = misfit;
        }
    }
    torches = selection.fitting;
    for (const std::string& package : pairs.companions()) {
        for (const Wheel* torch : torches) {
            const Wheels made = made_for(*torch, package);
            paired.insert(made.begin(), made.end());
        }
    }
    for (const Wheel* companion : companions) {
        const auto suits = [&](const Wheel* torch) { return go_together(*torch, *companion, pairs); };
        if (paired.contains(companion) ||
            (pairs.is_stable(*companion) && std::ranges::any_of(torches, suits))) {
            selection.fitting.push_back(companion);
        } else {
            selection.misfits[companion] = "goes with no torch here that fits";
        }
    }
    if (!torches.empty()) {
        selection.picked.push_back(torches.front());
        for (const std::string& package : pairs.companions()) {
            selection.picked.push_back(partner(*torches.front(), package));
        }
        std::erase(selection.picked, nullptr);
    }
    return selection;
}

}  // namespace torch_env::wheels
