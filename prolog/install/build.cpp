#include "install/build.hpp"

#include <algorithm>
#include <set>

#include "core/check.hpp"
#include "core/files.hpp"
#include "install/build_checks.hpp"
#include "install/container.hpp"
#include "install/target_nodes.hpp"
#include "job/module_search.hpp"
#include "program/python_line.hpp"
#include "toolchain/architectures.hpp"
#include "torch/fit.hpp"
#include "torch/installation.hpp"

namespace torch_env::install {

namespace {

const Check build_settings({
    .id = "build.settings",
    .needs = Needs::tools,
    .text = R"(
Lists the variables that `torch-env run --build` gives the build. One that you have set yourself keeps its value.)",
});

const Check build_gpus({
    .id = "build.gpus",
    .needs = Needs::tools,
    .text = R"(
Either the compute nodes' GPUs are not known on this machine, or this nvcc is too new to compile for some of them.
When they are not known, the build is for every architecture that your PyTorch supports, which takes several times
longer. Find your GPU's with `srun torch-env node`, and set `TORCH_CUDA_ARCH_LIST` (`8.0` for `sm_80`) or
`PYTORCH_ROCM_ARCH`.)",
});

const Check build_partition({
    .id = "build.partition",
    .needs = Needs::tools,
    .text = R"(
Slurm has no partition of that name, which is refused. Or the site has no facts of its nodes, which is a warning: the
build is then for the nodes that have facts, or else for this machine. To be sure of the architecture and the GPUs,
build in a job on that partition that has a GPU. The administrators gather facts with `torch-env node --collect`.)",
});

const Check build_architecture({
    .id = "build.architecture",
    .needs = Needs::tools,
    .text = R"(
This machine has another CPU architecture than the compute nodes, so what it builds will not load there. Build in a
job: `srun torch-env run --env NAME --build -- ...`. That job needs no GPU.)",
});

Finding gpus_left_out(const Strings& gpus, const Version& nvcc) {
    return {build_gpus,
            Basis::suspicion,
            fmt::format("the nvcc of CUDA {} cannot compile for {}, which some of the nodes have", nvcc.str(),
                        join(gpus, ", ")),
            {},
            {{"torch-env list", false, "a profile with an older CUDA can"}}};
}

Finding gpus_unknown(const std::string& variable, const std::string& fallback) {
    return {build_gpus,
            fallback.empty() ? Basis::suspicion : Basis::note,
            fmt::format("the nodes' GPUs are not known here, so {}{}", variable,
                        fallback.empty() ? " is not set"
                                         : " has all that PyTorch was built for, which is slow to compile"),
            {},
            {{fmt::format("export {}{}", variable, variable.starts_with("TORCH") ? "=8.0" : "=gfx90a"), false,
              "with your GPU's architecture, which `srun torch-env node` shows"}}};
}

Strings build_variables() {
    Strings names = split("CUDA_HOME CUDNN_HOME CUDNN_ROOT CC CXX CUDAHOSTCXX NVCC_CCBIN", ' ');
    for (const Toolkit* toolkit : all_toolkits()) {
        if (!toolkit->architectures_variable.empty()) {
            names.emplace_back(toolkit->architectures_variable);
        }
    }
    names.emplace_back("FORCE_CUDA");
    return names;
}

// What to look for where no torch says: the oldest that any PyTorch since 2.2 accepts.
constexpr int usual_oldest_gcc = 9;

void set_cuda_home(Environment& environment) {
    if (const auto home =
            environment.get("CUDA_HOME").empty() ? toolchain::find_cuda_home(environment) : std::nullopt) {
        environment.set("CUDA_HOME", *home);
    }
}

bool is_pytorch_tree(const std::string& directory) {
    return exists(join_path(directory, "aten/src/ATen")) && exists(join_path(directory, "c10"));
}

// PyTorch's own tree is built against no installed torch.
std::optional<torch::Build> torch_to_build_against(const Job& job) {
    const Request& request = job.request;
    if (is_pytorch_tree(request.directory)) {
        return std::nullopt;
    }
    std::optional<program::Interpreter> python = job.interpreter;
    const program::Program on_path = program::python_on_path(job.environment, request.directory);
    if (!python && on_path.kind == program::Kind::python) {
        python = program::ask_interpreter(on_path, job.environment, request.deadline);
    }
    return torch::build_of(python ? &*python : nullptr);
}

class Builder {
  public:
    explicit Builder(Job& job)
        : job_(job),
          environment_(job.environment),
          facts_{torch_to_build_against(job)},
          platform_(job.profile ? job.profile->platform : facts_.torch.value_or(torch::Build{}).platform) {}

    void run() {
        // Without a profile the environment is judged as it stands.
        const bool may_set = job_.profile.has_value();
        restore_users_values();
        if (!job_.has_image()) {
            find_toolkit();
            if (may_set) {
                choose_compilers();
            }
            judge_tools();
        }
        Strings gpus = judge_nodes();
        if (may_set) {
            choose_architectures(std::move(gpus));
            profile::amend(job_.environment, environment_);
            if (!job_.withheld.may_change_variables()) {
                list_settings();
            }
        }
    }

  private:
    void offer(std::string_view name, const std::string& value) {
        if (environment_.get(name).empty() && !value.empty()) {
            environment_.set(name, value);
        }
    }

    // Our modules may have overwritten them. A value that names a folder of a module that went was that
    // module's.
    void restore_users_values() {
        const auto is_loaded = [now = environment_.list("LOADEDMODULES")](const std::string& name) {
            return contains(now, name);
        };
        const bool all_stayed = std::ranges::all_of(job_.incoming.list("LOADEDMODULES"), is_loaded);
        const auto has_gone = [&](const std::string& value) {
            return std::ranges::any_of(job_.incoming.list("PATH"), [&](const std::string& folder) {
                return is_inside(value, parent_path(folder)) && !contains(environment_.list("PATH"), folder);
            });
        };
        for (const std::string& name : build_variables()) {
            const std::string value = job_.incoming.get(name);
            const bool is_toolkits = name == "CUDA_HOME" || name.starts_with("CUDNN_");
            if (!value.empty() && (all_stayed || (!is_toolkits && !has_gone(value)))) {
                environment_.set(name, value);
            }
        }
    }

    void find_toolkit() {
        const std::string torch = facts_.torch ? facts_.torch->folder : "";
        if (const std::string& tree = job_.request.directory; is_pytorch_tree(tree)) {
            facts_.gcc.oldest =
                toolchain::oldest_gcc_of_torch(tree + "/c10", tree + "/aten/src/ATen", job_.lua());
        } else if (!torch.empty()) {
            facts_.gcc.oldest =
                toolchain::oldest_gcc_of_torch(torch + "/include/c10", torch + "/include/ATen", job_.lua());
        }
        if (platform_.stack != Stack::cuda) {
            return;
        }
        set_cuda_home(environment_);
        offer("CUDA_HOME", is_executable_file("/usr/local/cuda/bin/nvcc") ? "/usr/local/cuda" : "");
        const std::string home = environment_.get("CUDA_HOME");
        const Result<toolchain::Nvcc> nvcc =
            home.empty() ? failure(ErrorKind::missing, "CUDA_HOME is not set, and nvcc is not on PATH")
                         : toolchain::ask_nvcc(home, environment_, job_.request.deadline, job_.request.runs);
        const std::string flags =
            environment_.get("NVCC_PREPEND_FLAGS") + environment_.get("NVCC_APPEND_FLAGS");
        facts_.gcc.newest =
            nvcc && !contains(flags, "allow-unsupported-compiler") ? nvcc->newest_gcc : std::nullopt;
        facts_.nvcc = nvcc;
        nvcc_ = nvcc.value_or(toolchain::Nvcc{});

        facts_.cudnn = toolchain::find_cudnn_headers(environment_, torch.empty() ? "" : parent_path(torch));
        facts_.torch_cudnn =
            facts_.torch ? torch::cudnn_built_with(job_.system(), *facts_.torch) : std::nullopt;
        // Naming /usr would put its headers ahead of the compiler's own.
        if (facts_.cudnn && file_name(facts_.cudnn->folder) == "include" &&
            facts_.cudnn->folder != "/usr/include") {
            offer("CUDNN_HOME", parent_path(facts_.cudnn->folder));
            // CMake, which reads this one, wants a libcudnn.so there too, and pip's cuDNN has none.
            offer("CUDNN_ROOT",
                  contains(facts_.cudnn->folder, "site-packages") ? "" : parent_path(facts_.cudnn->folder));
        }
    }

    std::string find_gxx(const Environment& environment) const {
        return toolchain::find_gxx({facts_.gcc.oldest.value_or(usual_oldest_gcc), facts_.gcc.newest},
                                   environment, job_.request.deadline, job_.request.runs)
            .value_or("");
    }

    // A job loads a gcc module only for its libstdc++, which a torch from PyPI does without.
    std::string load_gcc_module() {
        const auto lacks = [this](const Environment& tried) {
            return find_gxx(tried).empty() ? std::vector{profile::Need{.id = "g++", .kind = "gcc"}}
                                           : std::vector<profile::Need>{};
        };
        const auto found = search_modules(job_, lacks, job_.request.runs);
        if (!found) {
            return "";
        }
        environment_.apply(job_.environment.changes_to(found->environment));
        job_.environment = found->environment;
        std::ranges::copy(found->modules, std::back_inserter(job_.loaded));
        std::ranges::copy(found->modules, std::back_inserter(job_.modules));
        return find_gxx(found->environment);
    }

    void choose_compilers() {
        if (environment_.get("CC").empty() && environment_.get("CXX").empty()) {
            const std::string on_path = find_gxx(environment_);
            offer("CXX", on_path.empty() ? load_gcc_module() : on_path);
        }
        offer("CXX", toolchain::other_driver(environment_.get("CC"), environment_));
        offer("CC", toolchain::other_driver(environment_.get("CXX"), environment_));
        if (platform_.stack == Stack::cuda) {
            // nvcc takes one word, so not "ccache g++".
            const std::string cxx = environment_.get("CXX");
            offer("CUDAHOSTCXX", is_executable_file(cxx) ? cxx : split(cxx, ' ', Empty::keep).back());
            offer("NVCC_CCBIN", environment_.get("CUDAHOSTCXX"));
        }
    }

    void judge_tools() {
        for (const auto& [variable, fallback] :
             {std::pair{"CC", "gcc"}, {"CXX", "c++"}, {"CUDAHOSTCXX", ""}}) {
            const bool is_set = !environment_.get(variable).empty();
            const std::string command = is_set ? environment_.get(variable) : fallback;
            if (!command.empty()) {
                facts_.compilers.push_back(
                    {variable, is_set,
                     toolchain::ask_compiler(command, environment_, job_.request.deadline,
                                             job_.request.runs)});
            }
        }
        facts_.better_gxx = find_gxx(environment_);
        job_.findings.add(check_build(facts_));
        // The other stages leave torch unjudged under pip, in case the user is mending it.
        const program::Interpreter* own = job_.own_interpreter();
        auto misfit = facts_.torch && (own == nullptr || own->script.manages_packages)
                          ? torch::check_fit(*facts_.torch, platform_)
                          : std::nullopt;
        if (misfit && misfit->basis == Basis::policy) {
            job_.findings.add({misfit->id, Basis::suspicion, misfit->summary, misfit->evidence});
        }
    }

    // Returns their GPUs.
    Strings judge_nodes() {
        const Result<TargetNodes> found = target_nodes(job_, platform_.stack);
        if (!found) {
            job_.findings.add({build_partition,
                               Basis::policy,
                               found.error().message,
                               {},
                               {{"sinfo --summarize", false, "lists them"}}});
            return {};
        }
        const TargetNodes& nodes = *found;
        if (!nodes.doubt.empty()) {
            job_.findings.add({build_partition,
                               Basis::suspicion,
                               nodes.doubt,
                               {},
                               {{"srun --partition=NAME torch-env run --build ...", false,
                                 "builds on one of those nodes"}}});
        }
        const std::string here = job_.machine_name();
        const bool any_is_like_here = std::ranges::count(nodes.kinds, here, &TargetNode::machine) > 0;
        if (!any_is_like_here) {
            job_.findings.add({build_architecture,
                               Basis::suspicion,
                               fmt::format("what is built here is for {}, and the nodes are {}", here,
                                           nodes.kinds.front().machine),
                               {{"nodes", nodes.origin}},
                               {{"srun torch-env run --build ...", false, "builds on a compute node"}}});
        }
        std::set<std::string> gpus;
        for (const TargetNode& kind : nodes.kinds) {
            if (kind.machine == here || !any_is_like_here) {
                gpus.insert(kind.gpus.begin(), kind.gpus.end());
            }
        }
        return {gpus.begin(), gpus.end()};
    }

    void choose_architectures(Strings gpus) {
        // torchvision and many others otherwise leave out their kernels where they see no GPU.
        if (platform_.stack == Stack::cuda || platform_.stack == Stack::rocm) {
            offer("FORCE_CUDA", "1");
        }
        const std::string variable(toolkit_of(platform_.stack).architectures_variable);
        if (variable.empty() || !environment_.get(variable).empty()) {
            return;
        }
        const bool are_known = !gpus.empty();
        if (!are_known && facts_.torch && facts_.torch->platform.stack == platform_.stack) {
            gpus = torch::gpu_architectures(job_.system(), *facts_.torch).value_or(Strings{});
        }
        const std::vector<int> levels =
            facts_.torch ? toolchain::known_to_torch(nvcc_.levels, facts_.torch->folder) : nvcc_.levels;
        const auto [value, left_out] = platform_.stack == Stack::cuda
                                           ? toolchain::architecture_list(gpus, levels)
                                           : toolchain::ArchitectureList{join(gpus, ";")};
        offer(variable, value);
        if (!are_known) {
            job_.findings.add(gpus_unknown(variable, value));
        } else if (!left_out.empty()) {
            job_.findings.add(gpus_left_out(left_out, nvcc_.release));
        }
    }

    void list_settings() {
        Finding finding{build_settings, Basis::advice, "`torch-env run --build` builds with these settings"};
        for (const std::string& name : build_variables()) {
            if (environment_.has(name)) {
                finding.evidence.push_back(
                    {to_lower(name), fmt::format("{}={}", name, environment_.get(name))});
            }
        }
        job_.findings.add(finding);
    }

    Job& job_;
    Environment environment_;
    BuildFacts facts_;
    Platform platform_;
    toolchain::Nvcc nvcc_;
};

}  // namespace

bool only_installs(const Job& job) {
    const Strings& command = job.request.command;
    const std::string tool = program::tool_name(job.program.target);
    return job.request.build || tool == "pip" || tool.starts_with("pip3") ||
           (command.size() > 1 && file_name(command[0]) == "uv" && command[1] == "pip");
}

void set_up_build(Job& job) {
    if (job.request.build) {
        Builder(job).run();
    } else if (job.profile && job.profile->platform.stack == Stack::cuda && !job.has_image()) {
        Environment environment = job.environment;
        set_cuda_home(environment);
        profile::amend(job.environment, environment);
    }
}

}  // namespace torch_env::install
