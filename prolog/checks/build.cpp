#include "checks/build.hpp"

namespace torch_env::checks {
namespace {

void check_nvcc(const BuildFacts& facts, const Result<toolchain::Nvcc>& nvcc, Findings& findings) {
    const bool has_cuda_torch = facts.torch && facts.torch->platform.stack == Stack::cuda;
    const Platform own = has_cuda_torch ? facts.torch->platform : Platform{};
    const Fix own_profile =
        has_cuda_torch ? Fix{"--env " + own.profile_name(), false,
                             "if that is not your profile yet; else the site's module lacks a fitting nvcc"}
                       : Fix{"torch-env list", false, "shows the profiles that have a toolkit"};
    if (!nvcc && nvcc.error().cause == Cause::timeout) {
        findings.not_checked.push_back({"build.nvcc", nvcc.error().message, false});
    } else if (!nvcc) {
        findings.add({"build.no-nvcc",
                      Basis::policy,
                      "there is no nvcc to compile CUDA code with; torch's wheels bring none",
                      {{"error", nvcc.error().message}},
                      {own_profile}});
    } else if (has_cuda_torch && nvcc->release != own.version()) {
        // torch's builder stops for another major, and only warns of another minor.
        const bool is_fatal = nvcc->release.part(0) != own.version().part(0);
        findings.add({"build.nvcc",
                      is_fatal ? Basis::proof : Basis::suspicion,
                      concat("nvcc is from CUDA ", nvcc->release.str(), ", and PyTorch ",
                             facts.torch->version, " was built with CUDA ", own.release),
                      {{"nvcc", nvcc->path}, {"torch", facts.torch->folder}},
                      {own_profile}});
    }
}

std::vector<Fix> compiler_fixes(const BuildFacts& facts, const NamedCompiler& named) {
    if (named.is_set && !facts.better_gxx.empty()) {
        return {
            {"unset CC CXX CUDAHOSTCXX", false, "`torch-env run --build` then takes " + facts.better_gxx}};
    }
    const toolchain::GccRange& range = facts.gcc;
    return {{"module avail gcc", false,
             concat("load a gcc", range.oldest ? concat(" from ", *range.oldest) : "",
                    range.newest ? concat(" up to ", *range.newest) : "")}};
}

std::optional<Finding> compiler_finding(const BuildFacts& facts, const NamedCompiler& named) {
    if (!named.compiler) {
        return Finding{"build.no-compiler",
                       named.compiler.error().cause == Cause::missing ? Basis::proof : Basis::suspicion,
                       concat("there is no working compiler for ", named.variable),
                       {{"error", named.compiler.error().message}}};
    }
    const Version gcc = named.compiler->gcc.value_or(Version{});
    if (gcc.parts.empty() || facts.gcc.holds(gcc.part(0))) {
        return std::nullopt;
    }
    const bool is_too_old = gcc.part(0) < facts.gcc.oldest.value_or(0);
    Finding finding{.id = is_too_old ? "build.gcc-too-old" : "build.gcc-too-new"};
    // torch compiles C++ with CXX, and hands CC to nvcc. CUDAHOSTCXX matters to CMake alone.
    finding.basis =
        named.variable == "CC" || (is_too_old && named.variable == "CXX") ? Basis::proof : Basis::suspicion;
    finding.summary = is_too_old
                          ? concat("gcc ", gcc.str(), " is too old for PyTorch's headers, which need gcc ",
                                   facts.gcc.oldest.value_or(0))
                          : concat("gcc ", gcc.str(), " is too new for this nvcc, which stops at gcc ",
                                   facts.gcc.newest.value_or(0));
    finding.evidence = {
        {"compiler", concat(named.compiler->path, named.is_set ? "  (" + named.variable + ")" : "")}};
    return finding;
}

void check_compilers(const BuildFacts& facts, Findings& findings) {
    for (const NamedCompiler& named : facts.compilers) {
        if (std::optional<Finding> finding = compiler_finding(facts, named)) {
            finding->fixes = compiler_fixes(facts, named);
            return findings.add(*finding);
        }
        if (!named.compiler->gcc && named.variable == "CC") {
            findings.not_checked.push_back({"build.gcc-too-new", named.compiler->path + " is not gcc"});
        }
    }
}

void check_cudnn(const BuildFacts& facts, Findings& findings) {
    const Fix fix{
        "module avail cudnn", false,
        concat("load one", facts.torch_cudnn ? concat(" of major ", facts.torch_cudnn->part(0)) : "",
               ", or set CUDNN_HOME; only code that includes cudnn.h needs it")};
    if (!facts.cudnn) {
        findings.add(
            {"build.cudnn-headers", Basis::suspicion, "cuDNN's headers are nowhere to be found", {}, {fix}});
    } else if (facts.torch_cudnn && facts.torch_cudnn->part(0) != facts.cudnn->version.part(0)) {
        findings.add({"build.cudnn-headers",
                      Basis::suspicion,
                      concat("the headers are of cuDNN ", facts.cudnn->version.str(),
                             ", and PyTorch was built with cuDNN ", facts.torch_cudnn->str()),
                      {{"headers", facts.cudnn->folder}},
                      {fix}});
    }
}

}  // namespace

Findings check_build(const BuildFacts& facts) {
    Findings findings;
    if (facts.nvcc) {
        check_nvcc(facts, *facts.nvcc, findings);
        check_cudnn(facts, findings);
    }
    if (facts.nvcc && !facts.torch) {
        findings.not_checked.push_back({"build.nvcc", "there is no torch to compare it with"});
    }
    check_compilers(facts, findings);
    return findings;
}

Finding gpus_left_out(const Strings& gpus, const Version& nvcc) {
    return {"build.gpus",
            Basis::suspicion,
            concat("the nvcc of CUDA ", nvcc.str(), " cannot compile for ", join(gpus, ", "),
                   ", which some of the nodes have"),
            {},
            {{"torch-env list", false, "a profile with an older CUDA can"}}};
}

Finding gpus_unknown(const std::string& variable, const std::string& fallback) {
    return {"build.gpus",
            fallback.empty() ? Basis::suspicion : Basis::note,
            concat("the nodes' GPUs are not known here, so ", variable,
                   fallback.empty() ? " is not set"
                                    : " has all that PyTorch was built for, which is slow to compile"),
            {},
            {{concat("export ", variable, variable.starts_with("TORCH") ? "=8.0" : "=gfx90a"), false,
              "with your GPU's architecture, which `srun torch-env node` shows"}}};
}

Finding built_for_no_partition(const Error& error) {
    return {
        "build.partition", Basis::policy, error.message, {}, {{"sinfo --summarize", false, "lists them"}}};
}

Finding built_for_unknown_nodes(const std::string& doubt) {
    return {"build.partition",
            Basis::suspicion,
            doubt,
            {},
            {{"srun --partition=NAME torch-env run --build ...", false, "builds on one of those nodes"}}};
}

Finding built_for_other_machine(const std::string& here, const std::string& nodes,
                                const std::string& origin) {
    return {"build.architecture",
            Basis::suspicion,
            concat("what is built here is for ", here, ", and the nodes are ", nodes),
            {{"nodes", origin}},
            {{"srun torch-env run --build ...", false, "builds on a compute node"}}};
}

}  // namespace torch_env::checks
