#include "install/build_checks.hpp"

#include "core/check.hpp"

namespace torch_env::install {

const Check build_no_nvcc({
    .id = "build.no-nvcc",
    .needs = Needs::tools,
    .text = R"(
There is no working `bin/nvcc` under `CUDA_HOME`, and PyTorch's wheels bring no compiler. Use a profile whose cuda
module is a full toolkit, and unset a `CUDA_HOME` of your own that points elsewhere. Skip this id to build an
extension that has no CUDA code.)",
});

const Check build_nvcc({
    .id = "build.nvcc",
    .needs = Needs::tools,
    .text = R"(
nvcc belongs to another CUDA release than the one that PyTorch was built with. PyTorch's extension builder stops
for another major release, so that is refused. For another minor release it goes on, but apex stops. Use the
profile that is named like your torch: `cu121` for `2.3.0+cu121`.)",
});

const Check build_no_compiler({
    .id = "build.no-compiler",
    .needs = Needs::tools,
    .text = R"(
The compiler that `CC`, `CXX` or `CUDAHOSTCXX` names, or else `gcc` or `c++`, is missing or does not run. Unset the
variable, or load a gcc module.)",
});

const Check build_gcc_too_new({
    .id = "build.gcc-too-new",
    .needs = Needs::tools,
    .text = R"(
nvcc stops with `unsupported GNU version` for a gcc past the limit in its toolkit's `crt/host_config.h`. With `CC`
and `CXX` unset, `--build` looks for a gcc within the limit on PATH and among the modules. To try the newer one
anyway, set `NVCC_APPEND_FLAGS=-allow-unsupported-compiler`.)",
});

const Check build_gcc_too_old({
    .id = "build.gcc-too-old",
    .needs = Needs::tools,
    .text = R"(
PyTorch's own headers refuse this gcc: `We need GCC 9 or later`, or from PyTorch 2.14 on `C++20 or later compatible
compiler is required`, which takes gcc 11. With `CC` and `CXX` unset, `--build` looks for a newer one on PATH and among
the modules.)",
});

const Check build_cudnn_headers({
    .id = "build.cudnn-headers",
    .needs = Needs::tools,
    .text = R"(
No `cudnn_version.h` was found, or it is of another major release than PyTorch's cuDNN. This matters only to code
that includes `cudnn.h`, such as PyTorch itself, Transformer Engine and parts of apex. Load a cudnn module of the
right major release, or set `CUDNN_HOME`.)",
});

namespace {

void check_nvcc(const BuildFacts& facts, const Result<toolchain::Nvcc>& nvcc, Findings& findings) {
    const bool has_cuda_torch = facts.torch && facts.torch->platform.stack == Stack::cuda;
    const Platform own = has_cuda_torch ? facts.torch->platform : Platform{};
    const Fix own_profile =
        has_cuda_torch ? Fix{"--env " + own.profile_name(), false,
                             "if that is not your profile yet; else the site's module lacks a fitting nvcc"}
                       : Fix{"torch-env list", false, "shows the profiles that have a toolkit"};
    if (!nvcc && nvcc.error().kind == ErrorKind::timeout) {
        findings.not_checked.push_back({build_nvcc, nvcc.error().message, false});
    } else if (!nvcc) {
        findings.add({build_no_nvcc,
                      Basis::policy,
                      "there is no nvcc to compile CUDA code with; torch's wheels bring none",
                      {{"error", nvcc.error().message}},
                      {own_profile}});
    } else if (!nvcc->is_asked) {
        findings.not_checked.push_back({build_nvcc, nvcc->path + " is a script of your own"});
    } else if (has_cuda_torch && nvcc->release != own.version()) {
        // torch's builder stops for another major, and only warns of another minor.
        const bool is_fatal = nvcc->release.part(0) != own.version().part(0);
        findings.add({build_nvcc,
                      is_fatal ? Basis::proof : Basis::suspicion,
                      fmt::format("nvcc is from CUDA {}, and PyTorch {} was built with CUDA {}",
                                  nvcc->release.str(), facts.torch->version, own.release),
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
             fmt::format("load a gcc{}{}", range.oldest ? fmt::format(" from {}", *range.oldest) : "",
                         range.newest ? fmt::format(" up to {}", *range.newest) : "")}};
}

std::optional<Finding> compiler_finding(const BuildFacts& facts, const NamedCompiler& named) {
    if (!named.compiler) {
        return Finding{build_no_compiler,
                       named.compiler.error().kind == ErrorKind::missing ? Basis::proof : Basis::suspicion,
                       fmt::format("there is no working compiler for {}", named.variable),
                       {{"error", named.compiler.error().message}}};
    }
    const Version gcc = named.compiler->gcc.value_or(Version{});
    if (gcc.parts.empty() || facts.gcc.holds(gcc.part(0))) {
        return std::nullopt;
    }
    const bool is_too_old = gcc.part(0) < facts.gcc.oldest.value_or(0);
    Finding finding{.id = is_too_old ? build_gcc_too_old : build_gcc_too_new};
    // torch compiles C++ with CXX, and hands CC to nvcc. CUDAHOSTCXX matters to CMake alone.
    finding.basis =
        named.variable == "CC" || (is_too_old && named.variable == "CXX") ? Basis::proof : Basis::suspicion;
    finding.summary = is_too_old ? fmt::format("gcc {} is too old for PyTorch's headers, which need gcc {}",
                                               gcc.str(), facts.gcc.oldest.value_or(0))
                                 : fmt::format("gcc {} is too new for this nvcc, which stops at gcc {}",
                                               gcc.str(), facts.gcc.newest.value_or(0));
    finding.evidence = {{"compiler", fmt::format("{}{}", named.compiler->path,
                                                 named.is_set ? "  (" + named.variable + ")" : "")}};
    return finding;
}

void check_compilers(const BuildFacts& facts, Findings& findings) {
    for (const NamedCompiler& named : facts.compilers) {
        if (std::optional<Finding> finding = compiler_finding(facts, named)) {
            finding->fixes = compiler_fixes(facts, named);
            return findings.add(*finding);
        }
        if (!named.compiler->is_asked) {
            findings.not_checked.push_back(
                {build_gcc_too_new, named.compiler->path + " is a script of your own"});
        } else if (!named.compiler->gcc && named.variable == "CC") {
            findings.not_checked.push_back({build_gcc_too_new, named.compiler->path + " is not gcc"});
        }
    }
}

void check_cudnn(const BuildFacts& facts, Findings& findings) {
    const Fix fix{
        "module avail cudnn", false,
        fmt::format("load one{}, or set CUDNN_HOME; only code that includes cudnn.h needs it",
                    facts.torch_cudnn ? fmt::format(" of major {}", facts.torch_cudnn->part(0)) : "")};
    if (!facts.cudnn) {
        findings.add(
            {build_cudnn_headers, Basis::suspicion, "cuDNN's headers are nowhere to be found", {}, {fix}});
    } else if (facts.torch_cudnn && facts.torch_cudnn->part(0) != facts.cudnn->version.part(0)) {
        findings.add({build_cudnn_headers,
                      Basis::suspicion,
                      fmt::format("the headers are of cuDNN {}, and PyTorch was built with cuDNN {}",
                                  facts.cudnn->version.str(), facts.torch_cudnn->str()),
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
        findings.not_checked.push_back({build_nvcc, "there is no torch to compare it with"});
    }
    check_compilers(facts, findings);
    return findings;
}

}  // namespace torch_env::install
