// Which NPUs a job holds. Slurm has no plugin for them, so it neither says nor sets the runtime's filter.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/ascend/ascend.hpp"
#include "slurm/allocation.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::devices {
namespace {

using Indexes = std::optional<std::vector<int>>;

constexpr std::chrono::seconds controller_limit{4};
// A larger step that holds its nodes' every core is taken to hold their NPUs, and spares the controller.
constexpr int few_nodes = 8;

// None where Slurm does not share out the node's NPUs.
std::optional<slurm::Gres> npu_gres(const TaskSurvey& survey, const std::string& slurm_conf) {
    const auto configured =
        slurm::configured_gres(slurm_conf, survey.task.node).value_or(std::vector<slurm::Gres>{});
    const bool only_npus =
        survey.accelerators.present().size() == 1 && !survey.accelerators.of(Stack::cann).empty();
    for (const std::string name : {"npu", "ascend", "davinci", "gpu"}) {
        if (const long count = slurm::count_of(configured, name); count > 0 && (name != "gpu" || only_npus)) {
            return slurm::Gres{name, count};
        }
    }
    return std::nullopt;
}

Indexes granted_indexes(const TaskSurvey& survey, const std::string& gres, const OncePerNode& once) {
    const slurm::Task& task = survey.task;
    // Under --gpus-per-task the list is the task's alone, and its peers' NPUs must stay in sight.
    if (gres == "gpu" && !task.gpus.empty() && std::ssize(task.gpus) >= task.gpus_on_node) {
        return task.gpus;
    }
    if (task.nodes > few_nodes && holds_whole_node(survey)) {
        return std::nullopt;
    }
    const Json answer = once([&] {
        const auto indexes = slurm::ask_gres_indexes(task, gres, Deadline::in(controller_limit));
        return indexes ? Json(*indexes) : Json();
    });
    return answer.is_array() ? Indexes(answer.get<std::vector<int>>()) : std::nullopt;
}

// The device files behind each of Slurm's indexes. An index says nothing by itself: one GRES can be a card of
// two chips, and a site may leave some out.
std::vector<Strings> files_by_index(const TaskSurvey& survey, const std::string& slurm_conf,
                                    const slurm::Gres& gres) {
    auto all =
        slurm::gres_files(join_path(parent_path(slurm_conf), "gres.conf"), survey.task.node, gres.name);
    for (Strings& files : all) {
        std::erase_if(files, [](const std::string& file) {
            return !file_name(file).starts_with("davinci") || !parse_integer(file_name(file).substr(7));
        });
    }
    if (!all.empty() && std::ranges::none_of(all, &Strings::empty)) {
        return all;
    }
    const node::Devices& npus = survey.accelerators.of(Stack::cann).devices;
    all.clear();
    for (std::size_t index = 0; std::ssize(npus) == gres.count && index < npus.size(); ++index) {
        all.push_back({npus[index].file.path});
    }
    return all;
}

Grant place(const std::vector<int>& indexes, const std::vector<Strings>& files,
            const node::Devices& openable) {
    Grant grant{ascend_filter};
    for (const int index : indexes) {
        for (const std::string& file : files[index]) {
            const std::string path = "/dev/" + file_name(file);
            const auto npu = std::ranges::find(openable, path,
                                               [](const node::Accelerator& each) { return each.file.path; });
            if (npu == openable.end()) {
                grant.missing.push_back(path);
            } else {
                grant.positions.insert(static_cast<int>(npu - openable.begin()));
            }
        }
    }
    return grant;
}

bool is_confined(const node::Inventory& npus) {
    return std::ranges::any_of(npus.devices, [](const node::Accelerator& npu) {
        return npu.file.access == node::Access::confined || npu.file.access == node::Access::denied;
    });
}

}  // namespace

std::optional<Grant> find_granted_npus(const TaskSurvey& survey, const OncePerNode& once) {
    const node::Inventory& npus = survey.accelerators.of(Stack::cann);
    if (npus.driver.state == node::Driver::State::unknown) {
        return std::nullopt;
    }
    const node::Devices openable = node::visible_devices(npus, {}).openable;
    if (is_confined(npus)) {
        Grant grant{ascend_filter};
        for (int position = 0; position < std::ssize(openable); ++position) {
            grant.positions.insert(position);
        }
        return grant;
    }
    const std::string slurm_conf = slurm::find_slurm_conf(survey.task.client_environment);
    const auto gres = npu_gres(survey, slurm_conf);
    const Indexes indexes = gres ? granted_indexes(survey, gres->name, once) : std::nullopt;
    if (!gres || !indexes) {
        return std::nullopt;
    }
    const std::vector<Strings> files = files_by_index(survey, slurm_conf, *gres);
    if (std::ranges::all_of(*indexes, [&](int index) { return index < std::ssize(files); })) {
        return place(*indexes, files, openable);
    }
    return std::nullopt;
}

}  // namespace torch_env::devices
