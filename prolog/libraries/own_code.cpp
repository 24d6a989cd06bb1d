#include "libraries/own_code.hpp"

#include <algorithm>

#include "libraries/torch_findings.hpp"
#include "program/mentions.hpp"
#include "program/packages.hpp"

namespace torch_env::libraries {
namespace {

std::optional<std::string> mention_of(const LibraryRequest& request, const Strings& words) {
    return program::mention_of(request.program, request.interpreter->script, words);
}

// Setting a variable leaves an import certain, but torch reads these as it loads.
Strings variables_behind(const Finding& finding) {
    if (finding.id == library_cudnn) {
        return {"PYTORCH_SKIP_CUDNN_COMPATIBILITY_CHECK"};
    }
    if (finding.id == torch_cpu_only || finding.id == torch_platform) {
        return {};
    }
    return {"TORCH_USE_RTLD_GLOBAL", "TORCH_DEVICE_BACKEND_AUTOLOAD"};
}

std::optional<std::string> reason_to_doubt(const LibraryRequest& request, const Finding& finding) {
    if (const std::string& doubt = request.interpreter->script.start_up_doubt; !doubt.empty()) {
        return doubt;
    }
    if (finding.basis == Basis::policy && imports_no_torch(request.program, *request.interpreter)) {
        return "the job's code does not import torch";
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
    const auto mention = starts_with_launcher ? std::nullopt : mention_of(request, signs);
    return mention ? std::optional(*mention + ", and so may prepare the import itself") : std::nullopt;
}

}  // namespace

bool imports_no_torch(const program::Program& program, const program::Interpreter& interpreter) {
    const program::Script& script = interpreter.script;
    const auto leads_to_torch = [&](const program::Import& import) {
        return program::may_bring_torch(interpreter, import);
    };
    return !program.launcher && !program.interactive && !script.files.empty() && script.not_read.empty() &&
           !script.has_unread_modules && script.import_of("torch") == nullptr &&
           std::ranges::none_of(script.imports, leads_to_torch) &&
           !program::mention_of(program, script,
                                {"import_module", "__import__", "runpy", "exec(", "sys.path", "pickle",
                                 "subprocess", "system(", "execv", "execl", "popen(", "spawn"});
}

void allow_for_own_code(const LibraryRequest& request, Finding& finding) {
    if (finding.basis != Basis::proof && finding.basis != Basis::policy) {
        return;
    }
    if (std::ranges::count(finding.evidence, "not_certain", &Evidence::key) > 0) {
        finding.basis = Basis::suspicion;
    } else if (const auto doubt = reason_to_doubt(request, finding)) {
        finding.basis = Basis::suspicion;
        finding.evidence.push_back({"not_certain", *doubt});
    }
}

bool asks_cudnn_version(const LibraryRequest& request) {
    return mention_of(request, {"cudnn.version("}).has_value();
}

}  // namespace torch_env::libraries
