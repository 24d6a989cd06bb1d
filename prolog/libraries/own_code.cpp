#include "libraries/own_code.hpp"

#include "program/mentions.hpp"
#include "program/packages.hpp"

namespace torch_env::libraries {
namespace {

std::optional<std::string> mention_of(const Job& job, const Strings& words) {
    return program::mention_of(job.program, job.own_interpreter()->script, words);
}

// Setting a variable leaves an import certain, but torch reads these as it loads.
Strings variables_behind(const Declaration& check) {
    if (check.needs == Needs::torch_build) {
        return {};
    }
    return split(
        check.lifted_by.empty() ? "TORCH_USE_RTLD_GLOBAL TORCH_DEVICE_BACKEND_AUTOLOAD" : check.lifted_by,
        ' ');
}

std::optional<std::string> reason_to_doubt(const Job& job, const Finding& finding) {
    const program::Script& script = job.own_interpreter()->script;
    if (!script.start_up_doubt.empty()) {
        return script.start_up_doubt;
    }
    if (finding.basis == Basis::policy && job.leaves_torch_alone) {
        return "the job's code does not import torch";
    }
    Strings signs = variables_behind(check_of(finding));
    const program::Import* const torch = script.import_of("torch");
    const bool comes_first = torch != nullptr && torch->certainty == program::Certainty::certain;
    // Proof already rests on a certain import. A launcher imports torch before the user's code starts.
    if (finding.basis == Basis::policy && !comes_first) {
        signs.insert(signs.end(),
                     {"CDLL", "LoadLibrary", "dlopen", "execv", "execl", "sys.path", "addsitedir",
                      "pip install", "\"pip\"", "'pip'", "LD_LIBRARY_PATH", "LD_PRELOAD"});
    }
    const bool starts_with_launcher = job.program.launcher && finding.basis == Basis::proof;
    const auto mention = starts_with_launcher ? std::nullopt : mention_of(job, signs);
    return mention ? std::optional(*mention + ", and so may prepare the import itself") : std::nullopt;
}

}  // namespace

bool leaves_torch_alone(const Job& job) {
    const program::Interpreter* const python = job.own_interpreter();
    if (python == nullptr || !python->torch) {
        return false;
    }
    const program::Script& script = python->script;
    const auto leads_to_torch = [python](const program::Import& import) {
        return program::may_bring_torch(*python, import);
    };
    return !job.program.launcher && !job.program.interactive && !script.files.empty() &&
           script.not_read.empty() && !script.has_unread_modules && script.import_of("torch") == nullptr &&
           std::ranges::none_of(script.imports, leads_to_torch) &&
           !mention_of(job, {"import_module", "__import__", "runpy", "exec(", "sys.path", "pickle",
                             "subprocess", "system(", "execv", "execl", "popen(", "spawn"});
}

void allow_for_own_code(const Job& job, Finding& finding) {
    if (const auto doubt = finding.is_grave() ? reason_to_doubt(job, finding) : std::nullopt) {
        finding.cast_doubt(*doubt);
    }
}

bool asks_cudnn_version(const Job& job) {
    return mention_of(job, {"cudnn.version("}).has_value();
}

}  // namespace torch_env::libraries
