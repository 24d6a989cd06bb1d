#include "devices/preflight_record.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "core/files.hpp"
#include "core/private_folder.hpp"

namespace torch_env::devices {
namespace {

constexpr std::time_t longest_job = std::time_t{60} * 24 * 3600;

}  // namespace

PreflightRecord::PreflightRecord(const slurm::Task& task, const Environment& environment,
                                 const std::string& what) {
    if (const auto folder = task.in_job() ? private_folder("preflight") : std::nullopt) {
        // A requeued job keeps its id.
        const std::string name = join({task.job_id, environment.get("SLURM_CLUSTER_NAME"),
                                       environment.get("SLURM_RESTART_COUNT"), task.node, what},
                                      "\n");
        file_ = fmt::format("{}/{:016x}", *folder, std::hash<std::string>()(name));
    }
}

bool PreflightRecord::is_kept() const {
    return can_be_kept() && exists(file_);
}

void PreflightRecord::keep() const {
    if (!can_be_kept()) {
        return;
    }
    replace_file(file_, "", S_IRUSR);
    const std::string folder = parent_path(file_);
    for (const std::string& name : names_in(folder)) {
        const std::string file = join_path(folder, name);
        if (struct stat status{};
            lstat(file.c_str(), &status) == 0 && status.st_mtime + longest_job < std::time(nullptr)) {
            unlink(file.c_str());
        }
    }
}

}  // namespace torch_env::devices
