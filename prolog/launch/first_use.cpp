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
    const char* variable;                     // that names it, if one does
    const char* names;                        // otherwise, any of these
    const char* command = "module load gcc";  // the fix, if it is not named
    const char* remark = "or set CC and CXX to compilers that the node has";
};

struct Lack {
    std::string what;  // a noun
    Fix fix;
};

// Nothing if the tool is there, or may be.
std::optional<Lack> lack_of(const Launch& launch, const Tool& tool) {
    const Environment& environment = launch.environment;
    const bool is_named = !environment.get(tool.variable).empty();
    Strings names = split(is_named ? environment.get(tool.variable) : tool.names, ' ');
    names.resize(is_named ? std::min<std::size_t>(names.size(), 1) : names.size());
    const auto may_be_there = [&](const std::string& name) {
        return !is_known(name) || find_program(name, environment, launch.job.program.directory);
    };
    if (names.empty() || !is_known(environment.get("PATH")) || std::ranges::any_of(names, may_be_there)) {
        return std::nullopt;
    }
    return is_named ? Lack{fmt::format("{}, which {} names", names.front(), tool.variable),
                           {"unset CC CXX", false, "or name a compiler that the node has"}}
                    : Lack{names.front(), {tool.command, false, tool.remark}};
}

std::optional<Lack> lack_of_header(const Launch& launch) {
    const program::Interpreter& python = launch.python;
    Strings folders;
    for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
        std::ranges::copy(launch.environment.list(variable), std::back_inserter(folders));
    }
    for (const std::string& prefix : {python.base_prefix, python.prefix}) {
        for (const char* flags : {"", "m", "t", "d"}) {
            folders.push_back(
                fmt::format("{}/include/python{}{}", prefix, python.version.series().str(), flags));
        }
    }
    const auto may_have_it = [](const std::string& folder) {
        return !is_known(folder) || exists(folder + "/Python.h");
    };
    if (std::ranges::any_of(folders, may_have_it)) {
        return std::nullopt;
    }
    return Lack{
        "Python.h",
        {"module avail python", false, "make the environment with one of these, or with conda or uv"}};
}

Findings lacking(const Call& call, const Lack& lack, bool is_certain) {
    return {{{setting_compiler,
              proof_if(is_certain && call.is_certain()),
              fmt::format("{} needs {}, and this node has none", call.name, lack.what),
              {call.evidence()},
              {lack.fix}}}};
}

Findings find_missing_tool(const Launch& launch) {
    const Code& code = launch.code;
    if (!runs_here(launch.job) || !code.mentions("torch.compile cpp_extension triton.jit")) {
        return {};
    }
    // Outside a job, it may be meant for either.
    const slurm::Task& task = launch.job.request.task;
    const bool on_gpu = launch.job.own_stack() != Stack::cpu && task.was_given_gpus();
    const bool is_on_cpu = !on_gpu && (task.in_job() || !code.mentions("cuda"));
    const auto header = lack_of_header(launch);
    const auto compiler = lack_of(launch, on_gpu ? Tool{"CC", "gcc clang"} : Tool{"CXX", "g++"});
    const auto for_compile = compiler ? compiler : header;
    const auto cxx = lack_of(launch, {"CXX", "c++"});
    const auto ninja = lack_of(launch, {"", "ninja", "python -m pip install ninja",
                                        "and activate the environment, so that it is on PATH"});
    const auto for_load = cxx ? cxx : ninja ? ninja : header;
    if ((!for_compile && (!for_load || !code.mentions("cpp_extension"))) ||
        code.may_set("PATH CC CXX CPATH")) {
        return {};
    }
    if (const auto call = for_compile ? call_of_compile(launch) : std::nullopt; call && for_compile) {
        // A build that is in the cache needs no header, but the compiler is always asked for its version.
        return lacking(*call, *for_compile, is_on_cpu && compiler);
    }
    if (on_gpu && for_compile && code.mentions("triton.jit")) {
        return {{{setting_compiler,
                  Basis::suspicion,
                  fmt::format("Triton needs {}, and this node has none", for_compile->what),
                  {},
                  {for_compile->fix}}}};
    }
    const std::vector<Call> loads = for_load ? loads_of_extensions(code) : std::vector<Call>{};
    return for_load && !loads.empty() ? lacking(loads.front(), *for_load, ninja && !cxx) : Findings{};
}

const Inspection<Launch> of_missing_tool(setting_compiler, find_missing_tool);

}  // namespace

std::optional<Call> call_of_compile(const Launch& launch) {
    const auto is_set = [&launch](const char* name) {
        return launch.environment.find(name).value_or("0") != "0";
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
    std::vector<Call> calls = code.calls(code.mentions("cpp_extension") ? "load load_inline" : "");
    std::erase_if(calls, [](const Call& call) {
        return !call.name.starts_with("torch.utils.cpp_extension.") || !call.is_expected();
    });
    return calls;
}

}  // namespace torch_env::launch
