// NVIDIA's GPUs: the vendor, and the gathering of what its checks judge.
#include "devices/nvidia/nvidia.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/process.hpp"
#include "devices/hooks.hpp"
#include "loader/constants.hpp"
#include "node/pci.hpp"
#include "torch/remedies.hpp"

namespace torch_env::devices {
namespace {

constexpr int nvidia_pci_id = 0x10de;
constexpr std::chrono::seconds nvidia_smi_limit{3};
// The real libcuda has tens of megabytes.
constexpr std::uint64_t stub_size_limit = std::uint64_t{1} << 20U;

// By default CUDA puts the GPUs that it thinks fastest first.
bool keeps_order(const node::Devices& gpus, const Environment& environment) {
    const bool alike = std::ranges::all_of(
        gpus, [&](const node::Accelerator& gpu) { return gpu.device_id == gpus.front().device_id; });
    return alike || environment.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
           environment.get("CUDA_VISIBLE_DEVICES").starts_with("GPU-");
}

// nvidia-smi makes no CUDA context, but it can take seconds to wake an idle GPU.
Result<void> ask_nvidia_smi(node::Devices& gpus, const Environment& environment, Deadline deadline) {
    if (std::ranges::none_of(gpus, &std::string::empty, &node::Accelerator::architecture)) {
        return {};
    }
    const auto program = find_program("nvidia-smi", environment, "/");
    if (!program) {
        return failure(ErrorKind::missing, "nvidia-smi is not on PATH");
    }
    const auto output =
        output_of({{*program, "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader"}, environment},
                  deadline.capped(nvidia_smi_limit));
    if (!output) {
        return failure(output.error());
    }
    for (const std::string& line : split_lines(*output)) {
        const Strings columns = split(line, ',');
        const auto capability = columns.size() == 2 ? Version::parse(trim(columns[1])) : std::nullopt;
        for (node::Accelerator& gpu : gpus) {
            if (capability && gpu.address == node::normal_address(columns[0])) {
                gpu.architecture = fmt::format("sm_{}{}", capability->part(0), capability->part(1));
            }
        }
    }
    return {};
}

// A driver brings libcuda and NVML together. cuda-compat brings libcuda alone, and sites copy it anywhere.
bool is_compat(const std::string& real, const std::string& version) {
    const std::string folder = parent_path(real);
    if (const auto nvml = read_link(folder + "/libnvidia-ml.so.1")) {
        return file_name(*nvml) != "libnvidia-ml.so.1" && !nvml->ends_with(version);
    }
    return std::ranges::none_of(system_folders, [&](const char* usual) { return folder.ends_with(usual); });
}

// The note's text is JSON: {"format":1,"CUDA version":"13.2","driver":[535,570,580,590,595],...}
std::vector<int> served_branches(const std::string& libcuda) {
    const Json note = parse_json(loader::note_text(libcuda, ".note.cuda.fwd_compatibility"));
    std::vector<int> branches;
    if (note.is_object() && note.value("format", Json()) == 1) {
        for (const Json& branch : note.value("driver", Json())) {
            if (!branch.is_number_integer()) {
                return {};
            }
            branches.push_back(branch);
        }
    }
    return branches;
}

void describe_libcuda(DriverLibrary& library, const std::string& real, loader::System& system) {
    const std::string name = file_name(real);
    const std::string suffix = name.starts_with("libcuda.so.") ? name.substr(11) : "";
    library.version = contains(suffix, ".") && suffix != "1.1" ? suffix : "";
    const loader::ElfFile& file = system.file(library.path);
    const bool hollow =
        name.starts_with("libcuda") && file.usable() && file.needed.empty() && file.size < stub_size_limit;
    library.stub = library.version.empty() && (hollow || library.stub);
    library.compat = !library.version.empty() && is_compat(real, library.version);
    if (library.compat) {
        library.branches = served_branches(library.path);
    }
}

Result<Findings> judge_nvidia(const DriverFacts& driver, const TaskSurvey& survey) {
    const Job& job = survey.job;
    const auto tables = read_nvidia_tables(job.lua());
    if (!tables) {
        return failure(tables.error());
    }
    NvidiaFacts facts{driver, *tables};
    const Environment& environment = driver.device.environment;
    if (driver.device.program.kind != program::Kind::container) {
        const auto short_name =
            find_driver_library(Stack::cuda, "libcuda.so", survey.source, environment, job.system());
        if (short_name && short_name->stub && !short_name->variable.empty()) {
            facts.link_stub = *short_name;
        }
    }
    facts.unified_memory = probe_nvidia_file(survey.source, "/dev/nvidia-uvm");
    facts.replace_torch = [&](const Platform& platform, const Version& release) {
        torch::Build wanted = survey.torch.value_or(torch::Build{});
        wanted.version = release.str();
        return torch::Remedies{job.system(), job.lua(), *job.own_interpreter(), wanted}.replace_torch(
            platform);
    };
    tables->name_architectures(facts.gpus);
    if (facts.architectures && survey.source.is_this_machine()) {
        if (const auto asked = ask_nvidia_smi(facts.gpus, environment, facts.deadline); !asked) {
            facts.architectures = failure(asked.error());
        }
    }
    return Inspection<NvidiaFacts>::run_all(facts);
}

constexpr TaskHooks nvidia_hooks{
    .judge = judge_nvidia,
    .describe_library = describe_libcuda,
    .runtime_library = "libcuda.so.1",
    .call_runtime = call_cuda,
    .torch_device = "cuda",
    .collectives = "nccl",
    .interface_variable = "NCCL_SOCKET_IFNAME",
};

// Its profile names (cu121) and its runtime, of which a job may need two majors, have rules of their own.
const Toolkit cuda_toolkit({
    .stack = Stack::cuda,
    .title = "CUDA",
    .releases = "",
    .modules = "cuda cudatoolkit cuda-toolkit cuda_toolkit nvidia-cuda cudacore",
    .version_key = "cuda",
    .torch_libraries = "libtorch_cuda.so libtorch_cuda_cu.so libtorch_cuda_cpp.so libc10_cuda.so",
    .architectures_variable = "TORCH_CUDA_ARCH_LIST",
});

const node::Vendor nvidia({
    .stack = Stack::cuda,
    .name = "nvidia",
    .noun = "NVIDIA GPU",
    .slices = "MIG",
    .variables = "CUDA_VISIBLE_DEVICES",
    .container_switch = "nv",
    .driver_file = "/proc/driver/nvidia",
    .driver_library = "libcuda.so.1",
    .log_command = "dmesg | grep -i nvrm",
    .pci_id = nvidia_pci_id,
    .is_accelerator =
        [](const node::PciDevice& device) {
            return device.vendor_id == nvidia_pci_id && node::has_gpu_class(device);
        },
    .read_inventory = read_nvidia,
    .filters = [](const Environment&) { return Strings{"CUDA_VISIBLE_DEVICES"}; },
    .select = [](const std::string& value,
                 const node::Devices& gpus) { return node::select_gpus(value, gpus, node::Dialect::cuda); },
    .keeps_order = keeps_order,
    .look_up_architectures =
        [](Lua& lua, node::Devices& gpus) {
            return read_nvidia_tables(lua).map(
                [&](const NvidiaTables& tables) { tables.name_architectures(gpus); });
        },
    .ask_architectures = ask_nvidia_smi,
    .oldest_driver =
        [](Lua& lua, const Version& cuda) {
            return read_nvidia_tables(lua).value_or(NvidiaTables{}).oldest_driver(cuda);
        },
    .hooks = &nvidia_hooks,
});

}  // namespace
}  // namespace torch_env::devices
