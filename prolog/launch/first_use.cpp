#include "launch/first_use.hpp"

#include <algorithm>

#include "core/files.hpp"

namespace torch_env::launch {
namespace {

const Check setting_compiler({
    .id = "setting.compiler",
    .needs = Needs::task,
    .lifted_by = "CC CXX CPATH",
    .text = R"(
The code compiles while it runs, and this node lacks a tool for that. `torch.compile` needs `g++` or `$CXX` for the CPU; Triton, which it uses for a GPU, needs `gcc`, `clang` or `$CC`; `torch.utils.cpp_extension` needs `c++` or `$CXX`, and `ninja`. All need the interpreter's `Python.h`. Compute nodes often have fewer of these than the login node.

Load a compiler's module. For the header, use a Python from a module, conda or uv. On a GPU it is only a warning, since Triton may have all that it needs in its cache.)",
});

struct Tool {
    const char* variable;  // that names it, if one does
    const char* names;     // otherwise, any of these
};

// What is missing, as a noun. Empty if it is there, or may be.
std::string lack_of(const Launch& launch, const Tool& tool) {
    const Environment& environment = launch.environment;
    const bool is_named = !environment.get(tool.variable).empty();
    Strings names = split(is_named ? environment.get(tool.variable) : tool.names, ' ');
    names.resize(is_named ? std::min<std::size_t>(names.size(), 1) : names.size());
    const bool is_there =
        !is_known(environment.get("PATH")) || std::ranges::any_of(names, [&](const std::string& name) {
            return !is_known(name) || find_program(name, environment, launch.job.program.directory);
        });
    return is_there || names.empty() ? ""
           : is_named                ? fmt::format("{}, which {} names", names.front(), tool.variable)
                                     : names.front();
}

bool has_python_header(const Launch& launch) {
    const program::Interpreter& python = launch.python;
    Strings folders;
    for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
        std::ranges::copy(launch.environment.list(variable), std::back_inserter(folders));
    }
    for (const std::string& prefix : {python.base_prefix, python.prefix}) {
        for (const char* flags : {"", "m", "t", "d"}) {
            folders.push_back(fmt::format("{}/include/python{}.{}{}", prefix, python.version.part(0),
                                          python.version.part(1), flags));
        }
    }
    return std::ranges::any_of(
        folders, [](const std::string& folder) { return !is_known(folder) || exists(folder + "/Python.h"); });
}

Finding lacking(const Call& call, const std::string& tool, bool is_certain) {
    const Fix fix =
        tool == "ninja"
            ? Fix{"python -m pip install ninja", false, "and activate the environment, so that it is on PATH"}
        : tool == "Python.h"
            ? Fix{"module avail python", false, "make the environment with one of these, or with conda or uv"}
        : contains(tool, "which")
            ? Fix{"unset CC CXX", false, "or name a compiler that the node has"}
            : Fix{"module load gcc", false, "or set CC and CXX to compilers that the node has"};
    return {setting_compiler,
            proof_if(is_certain && call.is_certain()),
            fmt::format("{} needs {}, and this node has none", call.name, tool),
            {call.evidence()},
            {fix}};
}

Findings find_missing_tool(const Launch& launch) {
    const Code& code = launch.code;
    if (!runs_here(launch.job) || !code.mentions("torch.compile cpp_extension triton.jit")) {
        return {};
    }
    const auto first_lack = [&launch](std::initializer_list<Tool> tools) -> std::string {
        for (const Tool& tool : tools) {
            if (std::string lack = lack_of(launch, tool); !lack.empty()) {
                return lack;
            }
        }
        return has_python_header(launch) ? "" : "Python.h";
    };
    // Outside a job, it may be meant for either.
    const slurm::Task& task = launch.job.request.task;
    const bool on_gpu =
        launch.job.own_platform().value_or(Platform{}).stack != Stack::cpu && task.was_given_gpus();
    const bool is_on_cpu = !on_gpu && (task.in_job() || !code.mentions("cuda"));
    const std::string for_compile = on_gpu ? first_lack({{"CC", "gcc clang"}}) : first_lack({{"CXX", "g++"}});
    const std::string for_load = first_lack({{"CXX", "c++"}, {"", "ninja"}});
    if ((for_compile.empty() && (for_load.empty() || !code.mentions("cpp_extension"))) ||
        code.may_set("PATH CC CXX CPATH")) {
        return {};
    }
    if (const auto call = for_compile.empty() ? std::nullopt : call_of_compile(launch)) {
        // A build that is in the cache needs no header, but the compiler is always asked for its version.
        return {{lacking(*call, for_compile, is_on_cpu && for_compile != "Python.h")}};
    }
    if (on_gpu && !for_compile.empty() && code.mentions("triton.jit")) {
        return {{{setting_compiler,
                  Basis::suspicion,
                  fmt::format("Triton needs {}, and this node has none", for_compile),
                  {},
                  lacking({}, for_compile, false).fixes}}};
    }
    const std::vector<Call> loads = for_load.empty() ? std::vector<Call>{} : loads_of_extensions(code);
    return loads.empty() ? Findings{} : Findings{{lacking(loads.front(), for_load, for_load == "ninja")}};
}

const Inspection<Launch> of_missing_tool(setting_compiler, find_missing_tool);

}  // namespace

std::optional<Call> call_of_compile(const Launch& launch) {
    const auto is_set = [&launch](const char* name) {
        return !is_one_of(launch.environment.find(name).value_or("0"), "0");
    };
    if (is_set("TORCHDYNAMO_DISABLE") || is_set("TORCH_COMPILE_DISABLE") ||
        is_set("TORCHDYNAMO_SUPPRESS_ERRORS") || is_set("TORCH_INDUCTOR_INSTALL_GXX") ||
        launch.code.mentions("suppress_errors _DISABLE config.disable set_stance cpp.cxx")) {
        return std::nullopt;
    }
    std::optional<Call> surest;
    for (const Call& call : launch.code.calls("compile")) {
        const std::optional<Argument> backend = call.argument("backend");
        if (call.name == "torch.compile" && call.is_expected() && !call.argument("disable") &&
            (!backend || backend->text == "inductor") && (!surest || call.certainty > surest->certainty)) {
            surest = call;
        }
    }
    return surest;
}

std::vector<Call> loads_of_extensions(const Code& code) {
    std::vector<Call> calls;
    for (const std::string& name : split(code.mentions("cpp_extension") ? "load load_inline" : "", ' ')) {
        std::ranges::copy_if(code.calls(name), std::back_inserter(calls), [](const Call& call) {
            return call.name.starts_with("torch.utils.cpp_extension.") && call.is_expected();
        });
    }
    return calls;
}

}  // namespace torch_env::launch
