// Findings about the installed torch itself, and the packages that are compiled against it.
#include "core/check.hpp"
#include "core/files.hpp"
#include "libraries/load_finding.hpp"

namespace torch_env::libraries {

const Check torch_python_version({
    .id = "torch.python-version",
    .needs = Needs::installation,
    .another_torch_mends = true,
    .text = R"(
PyTorch was built for another release of Python than the one that runs the job.

Either PYTHONPATH leads into another Python's `site-packages`, or the environment's Python was upgraded underneath it. Use the Python that it was installed with, or install it again with this one.)",
});

const Check torch_incomplete({
    .id = "torch.incomplete",
    .needs = Needs::installation,
    .another_torch_mends = true,
    .text = R"(
The `torch` folder lacks a file that every installation has.

An installation was interrupted, or a scratch file system purged files that had not been read lately, or the folder is a source checkout that was never built. Install PyTorch again.)",
});

const Check torch_requirement({
    .id = "torch.requirement",
    .needs = Needs::installation,
    .text = R"(
`import torch` needs a Python package, such as `typing_extensions`, that is not installed.

PyTorch was installed with `--no-deps`, or the package was removed later. Install it.)",
});

const Check torch_extension({
    .id = "torch.extension",
    .needs = Needs::installation,
    .text = R"(
A compiled package, such as torchvision or flash-attn, was built for another release of PyTorch, or for another CUDA.

Its own message is an undefined symbol, or "operator torchvision::nms does not exist". Install torch and its companions in one command, from one index. Build other packages again, without pip's cache and build isolation.

The job is refused only if it certainly imports the package and that import really fails. A package that you built from a folder or a repository is never imported, so it gets a warning.)",
});

const Check torch_extension_abi({
    .id = "torch.extension-abi",
    .needs = Needs::installation,
    .text = R"(
A compiled package uses the other C++ ABI than PyTorch: `std::string` has another name in each.

PyPI's PyTorch has the old ABI up to 2.6 and the new one from 2.7; conda-forge's has the new one. Choose the package's wheel whose `cxx11abiTRUE` or `cxx11abiFALSE` tag matches PyTorch, or build it against this PyTorch.)",
});

const Check library_cudnn({
    .id = "library.cudnn",
    .needs = Needs::libraries,
    .lifted_by = "PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK",
    .text = R"(
cuDNN cannot load one of its parts, or is older than the release that PyTorch was built with.

`import torch` works, and the job dies at its first convolution. cuDNN opens its parts by name, so a cudnn module on LD_LIBRARY_PATH displaces them even in a conda environment. Unload that module, or load the release that the report names. A job may use no cuDNN, so this is a warning unless its code asks for cuDNN's version.)",
});

const Check library_mixed({
    .id = "library.mixed",
    .needs = Needs::libraries,
    .text = R"(
Two libraries that belong together, such as libcublas and libcublasLt, would come from different releases.

They load, so this is only a warning. It can show later as `CUBLAS_STATUS_INVALID_VALUE` or a crash in cuDNN. Take the other release's folder off LD_LIBRARY_PATH.)",
});

namespace {

using torch::Diagnosis;
using torch::Fault;
using torch::Gap;

Finding mismatch_finding(const Diagnosis& diagnosis, const torch::Build& build) {
    const std::string package = subject_of(diagnosis.fault);
    const loader::LoadFailure& failure = diagnosis.fault.failure;
    Finding finding{
        .id = torch_extension,
        .summary = fmt::format("{} was built for another PyTorch than {}", package, build.version)};
    if (diagnosis.mismatch != Diagnosis::Mismatch::release) {
        const bool is_new = diagnosis.mismatch == Diagnosis::Mismatch::new_abi;
        finding.id = torch_extension_abi;
        finding.summary = fmt::format(
            "{} was built with the {} C++ ABI (cxx11abi{}), and PyTorch {} with the {}", package,
            is_new ? "new" : "old", is_new ? "TRUE" : "FALSE", build.version, is_new ? "old" : "new");
    }
    finding.cause = {Cause::Kind::other_torch, package, "", diagnosis.fault.file};
    finding.evidence = {{"file", diagnosis.fault.file}};
    if (failure.symbol.empty()) {
        finding.evidence.push_back({"needs", failure.name});
    } else {
        finding.evidence.insert(finding.evidence.end(),
                                {{"needs", symbol_text(failure.symbol)}, {"symbol", failure.symbol}});
    }
    return finding;
}

}  // namespace

Finding gap_finding(const Gap& gap, const torch::Build& build, const Version& python,
                    const loader::Host& host) {
    const std::string torch = build.version.empty() ? "PyTorch" : "PyTorch " + build.version;
    switch (gap.kind) {
        case Gap::Kind::other_python:
            return {.id = torch_python_version,
                    .summary = fmt::format("{} was built for another Python than this {}", torch,
                                           python.series().str()),
                    .evidence = {{"file", gap.subject}}};
        case Gap::Kind::other_machine:
            return {.id = library_architecture,
                    .summary = fmt::format("{} was built for another architecture than this node's {}", torch,
                                           loader::machine_name(host.machine)),
                    .evidence = {{"file", gap.subject}},
                    .cause = {Cause::Kind::other_machine, "torch", "", gap.subject}};
        case Gap::Kind::no_requirement:
            return {.id = torch_requirement,
                    .summary = fmt::format("{} imports {}, which is not installed", torch, gap.subject),
                    .evidence = {{"torch", build.folder}},
                    .cause = {Cause::Kind::no_module, "torch", gap.subject}};
        default:
            return {.id = torch_incomplete,
                    .summary = fmt::format("{} is not completely installed: it has no usable torch/{}", torch,
                                           gap.subject),
                    .evidence = {{"torch", build.folder}}};
    }
}

Finding fault_finding(const Job& job, const Diagnosis& diagnosis, const torch::Build& build) {
    const Fault& fault = diagnosis.fault;
    Finding finding = diagnosis.mismatch != Diagnosis::Mismatch::none ? mismatch_finding(diagnosis, build)
                                                                      : load_finding(job, diagnosis);
    if (fault.stage == Fault::Stage::cudnn) {
        finding.id = library_cudnn;
    }
    if (fault.old_cudnn) {
        finding.summary = fmt::format("PyTorch was built with cuDNN {}, and the cuDNN it would load is {}",
                                      fault.failure.version, fault.old_cudnn->str());
    }
    if (fault.package != nullptr && !fault.package->place.empty()) {
        finding.evidence.push_back({"imported_at", fault.package->place});
    }
    return finding;
}

Finding mixed_finding(const Job& job, const torch::MixedPair& pair) {
    return {.id = library_mixed,
            .basis = Basis::suspicion,
            .summary = fmt::format("{} would work with the {} of another release", file_name(pair.kept.path),
                                   file_name(pair.stranger.path)),
            .evidence = {{"needed_by", describe_library(job, pair.kept)},
                         {"would_load", describe_library(job, pair.stranger)}}};
}

}  // namespace torch_env::libraries
