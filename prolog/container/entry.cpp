#include "container/entry.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <iterator>

#include "core/files.hpp"
#include "node/vendor.hpp"

namespace torch_env::container {
namespace {

constexpr std::string_view image_variable = "TORCH_ENV_IMAGE";
constexpr std::string_view runtime_variable = "_TORCH_ENV_RUNTIME";
constexpr std::string_view vendor_variable = "_TORCH_ENV_VENDOR";
constexpr std::string_view names_variable = "_TORCH_ENV_FORWARD";
// By which shims/in-image/python finds us.
constexpr std::string_view program_variable = "_TORCH_ENV_PROGRAM";

// They describe the allocation, so an image's defaults must not replace them. So do all that start with PET_.
Strings variables_of_the_job() {
    Strings names = split(
        "CUDA_DEVICE_ORDER RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE MASTER_ADDR MASTER_PORT "
        "OMP_NUM_THREADS MKL_NUM_THREADS",
        ' ');
    for (const node::Vendor* vendor : node::all_vendors()) {
        std::ranges::move(split(vendor->variables, ' '), std::back_inserter(names));
        std::ranges::move(split(toolkit_of(vendor->stack).architectures_variable, ' '),
                          std::back_inserter(names));
    }
    return names;
}

// They name the host's Python, libraries and compilers. The runtimes drop PATH and LD_LIBRARY_PATH
// themselves.
constexpr std::string_view of_the_host =
    "PYTHONHOME PYTHONUSERBASE PYTHON_EXEC VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV LD_PRELOAD BASH_ENV "
    "CUDA_HOME CUDA_PATH CUDNN_HOME ROCM_HOME ROCM_PATH CC CXX CUDAHOSTCXX CPATH LIBRARY_PATH";

// Only such a variable beats the image's own. Apptainer is silent about the older name if the two agree.
void set_inside(Environment& environment, const std::string& name, const std::string& value) {
    if (environment.has("APPTAINERENV_" + name) || environment.has("SINGULARITYENV_" + name)) {
        return;
    }
    // The runtimes give these values to a shell. A plain variable is passed on as it is.
    if (value.find_first_of("$`\\\"\n") != std::string::npos) {
        return environment.set(name, value);
    }
    environment.set("APPTAINERENV_" + name, value);
    environment.set("SINGULARITYENV_" + name, value);
}

bool holds_installed_packages(const std::string& folder) {
    if (contains(folder, "site-packages") || contains(folder, "dist-packages") ||
        contains(folder, "/lib/python") || contains(folder, "/lib64/python") || folder.ends_with(".egg")) {
        return true;
    }
    const auto entries = list_directory(folder);
    return entries && std::ranges::any_of(*entries, [](const DirectoryEntry& entry) {
               return entry.name.ends_with(".dist-info");
           });
}

// The user's own source folders stay on PYTHONPATH, and pip inside gets a user site of its own.
void keep_host_packages_out(Environment& environment, const std::string& image) {
    for (const std::string& name : split(of_the_host, ' ')) {
        environment.unset(name);
    }
    Strings path = environment.list("PYTHONPATH");
    std::erase_if(path, holds_installed_packages);
    environment.apply({{"PYTHONPATH", path.empty() ? std::nullopt : std::optional(join(path, ":"))}});

    const std::string home = environment.get("HOME");
    if (utsname system{}; home.starts_with('/') && uname(&system) == 0) {
        set_inside(environment, "PYTHONUSERBASE", packages_folder(home, image, system.machine));
    } else {
        set_inside(environment, "PYTHONNOUSERSITE", "1");
    }
}

}  // namespace

std::optional<Entry> Entry::read(const Environment& environment) {
    if (environment.get(image_variable).empty()) {
        return std::nullopt;
    }
    return Entry{environment.get(image_variable), environment.get(runtime_variable),
                 environment.get(vendor_variable), environment.list(names_variable)};
}

void Entry::write(Environment& environment) const {
    environment.set(image_variable, image);
    environment.set(runtime_variable, runtime);
    environment.set(vendor_variable, vendor);
    environment.set(names_variable, join(variables, ":"));
    environment.set(program_variable, join_path(installation_prefix(), "bin/torch-env"));
    environment.set("PATH", environment.find("PATH").value_or(std::string(default_path)));
    environment.prepend("PATH", shared_file("shims/in-image"));
}

std::optional<std::string> find_runtime(const Environment& environment) {
    const auto apptainer = find_program("apptainer", environment, "/");
    return apptainer ? apptainer : find_program("singularity", environment, "/");
}

std::string vendor_of(Stack stack) {
    return std::string(node::vendor_of(stack).container_switch);
}

std::string packages_folder(const std::string& home, const std::string& image, const std::string& machine) {
    Strings parts = split(image, '/');
    std::erase(parts, ".");
    // It would lead out of the folder.
    std::ranges::replace(parts, std::string(".."), "...");
    return fmt::format("{}/.local/share/torch-env-images/{}/{}", home, machine, join(parts, "/"));
}

std::string former_packages_folder(const std::string& home, const std::string& image) {
    const Strings parts = split(image, '/');
    return fmt::format("{}/.local/share/torch-env/{}", home, parts.empty() ? "" : parts.back());
}

ProcessRequest entering(const Entry& entry, const Strings& command, Environment environment) {
    Strings carried = variables_of_the_job();
    carried.insert(carried.end(), entry.variables.begin(), entry.variables.end());
    const Environment outer = environment;
    keep_host_packages_out(environment, entry.image);
    for (const auto& [name, value] : outer.variables()) {
        const bool is_for_runtime = name.starts_with("APPTAINER") || name.starts_with("SINGULARITY");
        if ((contains(carried, name) && !is_for_runtime) || name.starts_with("PET_")) {
            set_inside(environment, name, value);
        }
    }
    environment.remove_entry("PATH", shared_file("shims/in-image"));

    Strings arguments{entry.runtime, "--quiet", "exec"};
    if (!entry.vendor.empty()) {
        arguments.push_back("--" + entry.vendor);
    }
    arguments.push_back(entry.image);
    arguments.insert(arguments.end(), command.begin(), command.end());
    return {arguments, environment};
}

}  // namespace torch_env::container
