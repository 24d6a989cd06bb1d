// Huawei's driver, firmware and toolkit each list what they work with.
#include <algorithm>

#include "devices/ascend/ascend.hpp"

namespace torch_env::devices {

const Check ascend_driver({
    .id = "ascend.driver",
    .needs = Needs::toolkit,
    .text = R"(
The NPU driver and the CANN toolkit each list the releases of the other that they work with, and neither lists the other.

Choose a CANN of the driver's age, or ask the administrators for a newer driver.)",
});

const Check ascend_firmware({
    .id = "ascend.firmware",
    .needs = Needs::toolkit,
    .text = R"(
The NPU driver does not list the installed firmware among those that it works with.

If the job fails as it opens the NPU, exclude the node and tell the administrators.)",
});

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

Findings check_npu_driver(const AscendFacts& facts) {
    const NpuDriver& driver = facts.driver;
    const Cann& cann = facts.cann;
    Findings findings;
    const auto firmware = Version::parse(driver.firmware);
    if (!firmware || driver.accepted_firmware.empty()) {
        findings.not_checked.push_back(
            {ascend_firmware, "the firmware's or the driver's version.info cannot be read"});
    } else if (!accepts_firmware(driver.accepted_firmware, *firmware)) {
        findings.add(
            {ascend_firmware,
             Basis::suspicion,
             fmt::format("the NPU driver {} does not list firmware {}", driver.version, driver.firmware),
             {{"driver_accepts", driver.accepted_firmware}},
             {avoid_node(facts.device.task)},
             Culprit::node});
    }

    // The newer of the two is the one that can know of the other.
    if (driver.inner_version.empty() || driver.accepted_toolkits.empty() || cann.inner_version.empty() ||
        cann.accepted_drivers.empty()) {
        findings.not_checked.push_back(
            {ascend_driver, "the driver or the toolkit does not say what it works with"});
    } else if (!accepts_series(driver.accepted_toolkits, cann.inner_version) &&
               !accepts_series(cann.accepted_drivers, driver.inner_version)) {
        findings.add(
            {ascend_driver,
             Basis::suspicion,
             fmt::format("neither CANN {} nor the NPU driver {} lists the other", cann.version,
                         driver.version),
             {{"driver", fmt::format("{}, accepts {}", driver.inner_version, driver.accepted_toolkits)},
              {"cann", fmt::format("{}, accepts {}", cann.inner_version, cann.accepted_drivers)}},
             {{"torch-env list", false, "choose a CANN of the driver's age"}}});
    }
    return findings;
}
const Inspection of_npu_driver(ascend_driver, check_npu_driver);

}  // namespace
}  // namespace torch_env::devices
