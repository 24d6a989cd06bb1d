#include "wheels/pins.hpp"

#include <algorithm>
#include <cctype>
#include <set>

namespace torch_env::wheels {
namespace {

using Wheels = std::vector<const Wheel*>;

// Beyond any that PyTorch has published within a minor, and within a major that has ended.
constexpr int last_patch = 5;
constexpr int last_minor = 15;
// A version that is a date would make a range of millions.
constexpr int largest_part = 99;

// An index may have the same version as a CPU build, and without a label only the file tells them apart.
std::string exactly(const Wheelhouse& house, const Wheel& wheel) {
    return wheel.label.empty() ? fmt::format("{} @ {}", wheel.package, file_url(house.path_of(wheel)))
                               : fmt::format("{}=={}", wheel.package, wheel.full_version());
}

// Specifiers have no "or", so a set of releases is a range less the releases between.
std::string only_these(const std::set<Version>& releases) {
    const Version& first = *releases.begin();
    const Version& last = *releases.rbegin();
    std::string text = fmt::format(">={},<={}", first.str(), last.str());
    for (int major = first.part(0); major <= last.part(0); ++major) {
        for (int minor = 0; minor <= (major == last.part(0) ? last.part(1) : last_minor); ++minor) {
            for (int patch = 0; patch <= last_patch; ++patch) {
                const Version release{{major, minor, patch}};
                text += first < release && release < last && !releases.contains(release)
                            ? ",!=" + release.str()
                            : "";
            }
        }
    }
    return text;
}

// Within a release pip takes the highest label, and cu121 or rocm6.2 is higher than none.
std::string any_of(const Wheelhouse& house, const Wheels& allowed) {
    const std::string& package = allowed.front()->package;
    std::set<Version> releases;
    std::set<std::string> barred;
    for (const Wheel* wheel : allowed) {
        releases.insert(wheel->release);
        barred.insert(wheel->version + "+cpu");
    }
    for (const Wheel& wheel : house.wheels()) {
        if (wheel.package == package && !wheel.label.empty() && releases.contains(wheel.release)) {
            barred.insert(wheel.full_version());
        }
    }
    for (const Wheel* wheel : allowed) {
        barred.erase(wheel->full_version());
    }
    return fmt::format("{}{},!={}", package, only_these(releases),
                       join({barred.begin(), barred.end()}, ",!="));
}

bool can_share_a_range(const Wheel& wheel) {
    return wheel.stage == 0 && std::ranges::max(wheel.release.parts) <= largest_part &&
           wheel.platform().value_or(Platform{}).stack != Stack::cpu;
}

Strings pins_of(const Wheelhouse& house, const Selection& selection, bool only_the_picked) {
    Strings pins;
    for (const Wheel* picked : selection.picked) {
        Wheels allowed = selection.fitting;
        std::erase_if(allowed, [picked](const Wheel* wheel) {
            return wheel->package != picked->package || wheel->label != picked->label ||
                   !can_share_a_range(*wheel);
        });
        const bool is_range = !only_the_picked && allowed.size() > 1 && can_share_a_range(*picked);
        pins.push_back(is_range ? any_of(house, allowed) : exactly(house, *picked));
    }
    return pins;
}

Strings pins_for(const Wheelhouse& house, Wanted wanted, const Pairs& pairs, const Installed* installed) {
    const Selection selection = house.select(wanted, pairs);
    if (installed == nullptr) {
        return pins_of(house, selection, false);
    }
    wanted.torch = Version::parse(installed->version);
    const Selection same_release = house.select(wanted, pairs);
    const Wheel* own = same_release.picked.empty() ? nullptr : same_release.picked.front();
    const bool is_the_sites = own != nullptr && own->full_version() == installed->version;
    if (installed->suits && !is_the_sites) {
        // It works, so installing something else must not replace it.
        return {"torch==" + installed->version};
    }
    // A range would let a wrong build of the same release stay.
    const bool holds_release = own != nullptr && (!installed->suits || !can_share_a_range(*own));
    return pins_of(house, holds_release ? same_release : selection, holds_release);
}

}  // namespace

std::string constraints_text(const Wheelhouse& house, Wanted wanted, const Pairs& pairs,
                             const std::optional<Installed>& installed) {
    std::set<Version> pythons;
    for (const Wheel& wheel : house.wheels()) {
        const auto python = wheel.pythons.empty() ? std::nullopt : python_of_tag(wheel.pythons.front());
        if (python && wheel.package == "torch") {
            pythons.insert(*python);
        }
    }
    if (installed) {
        pythons.insert(installed->python);
    }
    std::string text;
    Strings others;
    for (const Version& python : pythons) {
        wanted.python = python;
        const Strings pins =
            pins_for(house, wanted, pairs, installed && installed->python == python ? &*installed : nullptr);
        for (const std::string& pin : pins) {
            text += fmt::format("{} ; python_version == \"{}\"\n", pin, python.str());
        }
        if (!pins.empty()) {
            others.push_back(fmt::format("python_version != \"{}\"", python.str()));
        }
    }
    if (text.empty()) {
        return "";
    }
    // No index has this version, and pip shows it when it gives up.
    return fmt::format(
        "# Written by torch-env; see `torch-env explain wheelhouse.pinned`.\n--find-links "
        "{}\n{}torch==0+no.site.wheel.for.this.python ; {}\n",
        file_url(house.folder()), text, join(others, " and "));
}

std::string file_url(std::string_view path) {
    std::string url = "file://";
    for (const char letter : path) {
        const auto byte = static_cast<unsigned char>(letter);
        const bool is_plain = std::isalnum(byte) != 0 || contains("/._-", std::string_view(&letter, 1));
        url += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
    }
    return url;
}

}  // namespace torch_env::wheels
