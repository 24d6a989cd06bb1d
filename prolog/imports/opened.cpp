// Libraries that the user's code opens by their paths. They are the user's too, so only the model looks at
// them.
#include "core/files.hpp"
#include "imports/causes.hpp"
#include "imports/imports.hpp"
#include "launch/code.hpp"
#include "libraries/load_finding.hpp"
#include "libraries/torch_model.hpp"
#include "torch/remedies.hpp"

namespace torch_env::imports {

Findings check_opened_libraries(const Job& command, const Findings& earlier) {
    const program::Interpreter* const python = command.working_interpreter();
    if (python == nullptr || earlier.has_grave() || command.line.changes.after_python ||
        command.withheld.may_change_variables()) {
        return {};
    }
    const launch::Code code(command);
    const auto torch = code.mentions("load_library(") ? libraries::torch_at_hand(command) : std::nullopt;
    // The code may build the file first, or open what it needs.
    if (!torch || code.mentions("chdir subprocess os.system cpp_extension CDLL cdll")) {
        return {};
    }
    const std::vector<launch::Call> calls = code.calls("load_library");
    if (calls.empty() || !calls.front().name.starts_with("torch.") || !calls.front().is_expected()) {
        return {};
    }
    const launch::Argument path = calls.front().value("path", 0);
    const std::string file = join_path(command.program.directory, path.text);
    if (!path.is_text() || !is_plain_file(file) || command.line.changes.touches(file)) {
        return {};
    }
    const auto failure = failure_of_opening(command, command.environment, file);
    if (!failure) {
        return {};
    }
    const torch::CompiledPackage package{file_name(file), {file}};
    const torch::Diagnosis diagnosis =
        torch::diagnose(command.system(), *torch, command.program_environment(),
                        {torch::Fault::Stage::package, *failure, &package, file});
    // Any other fault may be mended by a package that is imported first.
    if (diagnosis.mismatch == torch::Diagnosis::Mismatch::none) {
        return {};
    }
    Finding finding = libraries::fault_finding(command, diagnosis, torch->build);
    finding.evidence.push_back(calls.front().evidence());
    finding.fixes = {{"# build " + shell_quote(file_name(file)) + " again", false,
                      "from a clean folder, in the job's environment"}};
    finding.cast_doubt("it is your own code, which is never run");
    return {{finding}};
}

}  // namespace torch_env::imports
