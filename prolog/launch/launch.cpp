#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

Findings inspect_launch(const Job& job) {
    const program::Interpreter* const python = job.working_interpreter();
    if (python == nullptr || python->script.manages_packages || job.program.interactive) {
        return {};
    }
    Launch launch{job, *python, job.program_environment(), Code(job), layout_of(job)};
    if (const std::optional<Layout>& layout = launch.layout) {
        launch.environment = layout->environment;
        launch.meeting =
            job.program.launcher ? meeting_of_launcher(launch, *layout) : meeting_of_ranks(launch, *layout);
    }
    return Inspection<Launch>::run_all(launch);
}

const Inspection<Job> of_launch(dist_too_few, inspect_launch);

}  // namespace

std::string Launch::variable(std::string_view name) const {
    const std::string value = environment.get(name);
    return is_known(value) ? value : "";
}

std::vector<std::pair<Call, Argument>> loaders_with_workers(const Code& code) {
    std::vector<std::pair<Call, Argument>> found;
    for (const Call& call : code.calls("DataLoader")) {
        const Argument workers = call.value("num_workers", 5);
        if (call.name.starts_with("torch") && workers.number() > 0) {
            found.emplace_back(call, workers);
        }
    }
    return found;
}

}  // namespace torch_env::launch
