#include "slurm/allocation.hpp"

#include <set>

#include "slurm/controller.hpp"
#include "slurm/host_list.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

Result<std::vector<int>> ask_gres_indexes(const Task& task, std::string_view gres, Deadline deadline) {
    const Result<std::string> output = Controller(task.client_environment, deadline)
                                           .ask({"scontrol", "--details", "show", "job", task.job_id});
    if (!output) {
        return failure(output.error());
    }
    // The last task of an array has the array's own id, for which scontrol lists every task.
    for (const std::string& record : split(replace_all(*output, "\nJobId=", "\fJobId="), '\f')) {
        if (record.starts_with(fmt::format("JobId={} ", task.job_id))) {
            return parse_gres_indexes(record, task.node, gres);
        }
    }
    return failure(ErrorKind::invalid, "scontrol did not describe job {}", task.job_id);
}

// The lines that matter: Nodes=n[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:1(IDX:0),npu:910b:3(IDX:0,2-3)
Result<std::vector<int>> parse_gres_indexes(std::string_view details, std::string_view node,
                                            std::string_view gres) {
    std::set<int> indexes;
    for (const std::string& line : split_lines(details)) {
        const Strings words = split(line, ' ');
        if (words.size() < 2 || !words.front().starts_with("Nodes=") || !words.back().starts_with("GRES=") ||
            !host_list_has(words.front().substr(6), node)) {
            continue;
        }
        for (const std::string& entry : split(words.back().substr(5), ')')) {
            const auto list = entry.find("(IDX:");
            const std::vector<Gres> named = parse_gres(entry);
            if (named.empty() || named.back().name != gres || named.back().count == 0) {
                continue;
            }
            if (list == std::string::npos) {
                return failure(ErrorKind::other, "Slurm only counts the node's {}", gres);
            }
            const std::vector<int> more = expand_ranges(entry.substr(list + 5));
            indexes.insert(more.begin(), more.end());
        }
    }
    return std::vector<int>(indexes.begin(), indexes.end());
}

}  // namespace torch_env::slurm
