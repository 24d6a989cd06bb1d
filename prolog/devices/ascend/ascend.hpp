// What the files of this folder share. The vendor is declared in ascend.cpp.
#pragma once

#include <map>
#include <optional>

#include "devices/devices.hpp"
#include "devices/driver.hpp"
#include "torch/npu.hpp"

namespace torch_env::devices {

inline constexpr const char* ascend_filter = "ASCEND_RT_VISIBLE_DEVICES";

void read_ascend(const node::Source& source, node::Inventory& inventory);

// What the driver and the firmware say of themselves.
struct NpuDriver {
    std::string folder;  // /usr/local/Ascend/driver
    std::string version;
    std::string inner_version;  // V100R001C19SPC001B124
    std::string firmware;
    std::string accepted_firmware;  // "[7.0.0,7.5.99]"
    std::string accepted_toolkits;  // "[V100R001C19],[V100R001C20]"
};

NpuDriver read_npu_driver(const node::Source& source);

// The toolkit that an environment points to.
struct Cann {
    std::string home;  // empty if the environment names none
    std::string version;
    std::string inner_version;     // V100R001C21SPC001B238
    std::string accepted_drivers;  // "[V100R001C20],[V100R001C21]"
    bool has_python_compiler = false;
    std::string broken_variable;  // one that torch_npu insists on, and that names no folder
    Strings missing_parts;        // folders of the toolkit that torch_npu looks for
};

struct AscendTables {
    std::map<std::string, Strings> torch_npu_by_cann;
    Version needs_cpu_torch_from;
    Version last_without_numpy2;
    Strings compiler_packages;
};

// What the Inspections of this folder judge: the node's side,
struct AscendFacts : DriverFacts {
    NpuDriver driver;
    Cann cann;                // its version is the profile's, where the toolkit does not state one
    bool has_toolkit = true;  // the profile found one
};

// and the Python side, where the program has a torch.
struct AscendPackages {
    const program::Interpreter& interpreter;
    const torch::Build& torch;
    const Cann& cann;
    const Environment& environment;
    const AscendTables& tables;
    std::optional<bool> torch_cxx11_abi;
    std::optional<torch::NpuBackend> torch_npu;
    std::string cpu_index;       // where PyTorch's CPU builds are
    bool finds_compiler = true;  // CANN's tbe is on sys.path
    bool torch_finds_gpu = false;
    bool needs_missing_part = false;  // torch_npu's own code stops for one of the toolkit's missing_parts
};

// Corrects the fixes of a finding about libraries, if it is about torch_npu.
void mend_npu_load(Finding& finding, const program::Interpreter& interpreter, const std::string& cpu_index,
                   const AscendTables& tables);

std::optional<Grant> find_granted_npus(const TaskSurvey& survey, const OncePerNode& once);

}  // namespace torch_env::devices
