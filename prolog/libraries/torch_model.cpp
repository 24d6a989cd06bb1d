#include "libraries/torch_model.hpp"

#include "core/files.hpp"
#include "libraries/own_libraries.hpp"

namespace torch_env::libraries {

std::optional<torch::Installation> torch_at_hand(const Job& job) {
    if (!job.interpreter || job.interpreter->failure || !job.interpreter->torch) {
        return std::nullopt;
    }
    const program::Interpreter& python = *job.interpreter;
    if (auto torch = torch::installation_of(job.program, python)) {
        return std::move(*torch);
    }
    // In the script's own folder it is the user's code, which is never imported.
    const std::string& folder = job.interpreter->torch->folder;
    if (parent_path(folder) == python.script_folder || !exists(join_path(folder, "__init__.py"))) {
        return std::nullopt;
    }
    return torch::Installation{
        {python.executable, python.path, python.extension_suffixes, job.program.directory},
        {.folder = folder}};
}

TorchModel::TorchModel(const Job& job, const program::Program& python, const torch::Installation& torch)
    : job_(job), python_(python), torch_(torch) {
    if (const program::Interpreter* const own = job.own_interpreter()) {
        packages_ =
            torch::compiled_packages(job.system(), *own, torch.build, python.environment(job.unadjusted()));
    }
}

torch::Forecast TorchModel::forecast(const Environment& environment) const {
    return torch::forecast(job_.system(), torch_, packages_, python_.environment(environment));
}

std::vector<torch::Fault> TorchModel::faults_once_adjusted(const Environment& environment) const {
    return forecast(protect_own_libraries(job_.system(), python_, torch_, environment)).faults;
}

std::optional<loader::LoadFailure> TorchModel::left_of(const torch::Fault& fault,
                                                       const Environment& environment) const {
    for (const torch::Fault& left : faults_once_adjusted(environment)) {
        if (left.stage == torch::Fault::Stage::import ||
            (left.stage == fault.stage && left.package == fault.package)) {
            return left.failure;
        }
    }
    return std::nullopt;
}

profile::Lacks lacks_of(const Job& job, const program::Program& python, const torch::Installation& torch) {
    return [&job, model = TorchModel(job, python, torch)](const Environment& tried) {
        std::vector<profile::Need> needs;
        if (model.forecast(tried).faults.empty()) {
            return needs;
        }
        for (const torch::Fault& fault : model.faults_once_adjusted(note_module_folders(job, tried))) {
            const std::string who = fault.package != nullptr ? fault.package->name : "PyTorch";
            if (!fault.by_label) {
                std::ranges::move(needs_behind(fault.failure, who), std::back_inserter(needs));
            }
        }
        return needs;
    };
}

}  // namespace torch_env::libraries
