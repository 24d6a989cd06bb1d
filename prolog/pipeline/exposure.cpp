#include "pipeline/exposure.hpp"

#include "program/mentions.hpp"

namespace torch_env::pipeline {
namespace {

std::optional<std::string> mention_of(const LibraryRequest& request, const Strings& words) {
    return program::mention_of(request.program, request.interpreter->script, words);
}

// Setting a variable leaves an import certain, but torch reads these as it loads.
Strings variables_behind(const Finding& finding) {
    if (finding.id == "library.cudnn") {
        return {"PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"};
    }
    if (finding.id == "torch.cpu-only" || finding.id == "torch.platform") {
        return {};
    }
    return {"TORCH_USE_RTLD_GLOBAL", "TORCH_DEVICE_BACKEND_AUTOLOAD"};
}

}  // namespace

void allow_for_own_code(const LibraryRequest& request, Finding& finding) {
    if (finding.basis != Basis::proof && finding.basis != Basis::policy) {
        return;
    }
    Strings signs = variables_behind(finding);
    const program::Import* const torch = request.interpreter->script.import_of("torch");
    const bool comes_first = torch != nullptr && torch->certainty == program::Certainty::certain;
    // Proof already rests on a certain import. A launcher imports torch before the user's code starts.
    if (finding.basis == Basis::policy && !comes_first) {
        signs.insert(signs.end(),
                     {"CDLL", "LoadLibrary", "dlopen", "execv", "execl", "sys.path", "addsitedir",
                      "pip install", "\"pip\"", "'pip'", "LD_LIBRARY_PATH", "LD_PRELOAD"});
    }
    const bool starts_with_launcher = request.program.launcher && finding.basis == Basis::proof;
    if (const auto mention = starts_with_launcher ? std::nullopt : mention_of(request, signs)) {
        finding.basis = Basis::suspicion;
        finding.evidence.push_back({"not_certain", *mention + ", and so may prepare the import itself"});
    }
}

bool asks_cudnn_version(const LibraryRequest& request) {
    return mention_of(request, {"cudnn.version("}).has_value();
}

bool names_cudnn(const LibraryRequest& request) {
    return mention_of(request, {"cudnn"}).has_value();
}

}  // namespace torch_env::pipeline
