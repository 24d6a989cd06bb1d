// Huawei's driver, firmware and toolkit each list what they work with.
#include <algorithm>

#include "checks/ascend.hpp"

namespace torch_env::checks {
namespace {

// "[A],[B,C]": single versions and closed ranges.
std::vector<Strings> ranges_in(const std::string& list) {
    std::vector<Strings> ranges;
    for (const std::string& item : split(replace_all(list, "[", ""), ']')) {
        if (Strings ends = split(item, ','); !ends.empty()) {
            ranges.push_back(std::move(ends));
        }
    }
    return ranges;
}

// The lists name a series, V100R001C19, without its service pack and build.
bool accepts_series(const std::string& list, const std::string& inner_version) {
    return std::ranges::any_of(ranges_in(list), [&](const Strings& ends) {
        return inner_version >= ends.front() && inner_version.substr(0, ends.back().size()) <= ends.back();
    });
}

bool accepts_firmware(const std::string& list, Version firmware) {
    firmware.parts.resize(3);
    return std::ranges::any_of(ranges_in(list), [&](const Strings& ends) {
        return firmware >= Version::parse(ends.front()).value_or(firmware) &&
               firmware <= Version::parse(ends.back()).value_or(firmware);
    });
}

}  // namespace

Findings check_ascend_driver(const node::Driver& driver, const node::Cann& cann, const Fix& avoid_node) {
    Findings findings;
    const auto firmware = Version::parse(driver.firmware);
    if (!firmware || driver.accepted_firmware.empty()) {
        findings.not_checked.push_back(
            {"ascend.firmware", "the firmware's or the driver's version.info cannot be read"});
    } else if (!accepts_firmware(driver.accepted_firmware, *firmware)) {
        findings.add({"ascend.firmware",
                      Basis::suspicion,
                      concat("the NPU driver ", driver.version, " does not list firmware ", driver.firmware),
                      {{"driver_accepts", driver.accepted_firmware}},
                      {avoid_node},
                      Culprit::node});
    }

    // The newer of the two is the one that can know of the other.
    if (driver.inner_version.empty() || driver.accepted_toolkits.empty() || cann.inner_version.empty() ||
        cann.accepted_drivers.empty()) {
        findings.not_checked.push_back(
            {"ascend.driver", "the driver or the toolkit does not say what it works with"});
    } else if (!accepts_series(driver.accepted_toolkits, cann.inner_version) &&
               !accepts_series(cann.accepted_drivers, driver.inner_version)) {
        findings.add({"ascend.driver",
                      Basis::suspicion,
                      concat("neither CANN ", cann.version, " nor the NPU driver ", driver.version,
                             " lists the other"),
                      {{"driver", concat(driver.inner_version, ", accepts ", driver.accepted_toolkits)},
                       {"cann", concat(cann.inner_version, ", accepts ", cann.accepted_drivers)}},
                      {{"torch-env list", false, "choose a CANN of the driver's age"}}});
    }
    return findings;
}

}  // namespace torch_env::checks
