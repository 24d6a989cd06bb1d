#include "launch/limits.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "launch/launch.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::launch {
namespace {

const Check setting_open_files({
    .id = "setting.open-files",
    .needs = Needs::command,
    .packages = Packages::none,
    .text = R"(
The soft limit on open files is 1024 or less, and the code has a `DataLoader` with workers. Each tensor that a worker hands over takes a descriptor for as long as it is kept, so a job that keeps many fails with "Too many open files" or "received 0 items of ancdata".

Raise the limit in the script. This is advice, shown by `torch-env check` only, since most jobs never come near it.)",
});

// We need some room ourselves. What fails under this fails under less.
constexpr rlim_t least_address_space = rlim_t{1} << 30U;

bool lists_address_space(const std::string& list) {
    const Strings names = split(replace_all(to_lower(list), "rlimit_", ""), ',');
    return contains(names, "as") || contains(names, "all");
}

std::optional<bool> site_carries_address_limit(const Environment& environment) {
    const std::string conf = slurm::find_slurm_conf(environment);
    if (!exists(conf)) {
        return std::nullopt;
    }
    if (const auto except = slurm::configured_value(conf, "propagateresourcelimitsexcept=")) {
        return !lists_address_space(*except);
    }
    return lists_address_space(slurm::configured_value(conf, "propagateresourcelimits=").value_or("all"));
}

bool may_change_limits(const Job& job) {
    const auto sets_them = [](const Job& command) {
        return command.own_interpreter() != nullptr && Code(command).mentions("setrlimit");
    };
    return job.reading ? job.reading->sets_limits || !job.reading->is_complete() ||
                             std::ranges::any_of(job.commands, sets_them)
                       : job.own_interpreter() == nullptr || sets_them(job);
}

Findings find_few_files(const Launch& launch) {
    rlimit limit{};
    if (!launch.job.request.with_advice || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > 1024 ||
        limit.rlim_max <= limit.rlim_cur || launch.code.mentions("setrlimit set_sharing_strategy")) {
        return {};
    }
    const auto loaders = loaders_with_workers(launch.code);
    if (loaders.empty()) {
        return {};
    }
    return {
        {{setting_open_files,
          Basis::advice,
          fmt::format("a DataLoader with workers may need more than the {} open files that ulimit -n allows",
                      limit.rlim_cur),
          {loaders.front().first.evidence()},
          {{R"sh(ulimit -Sn "$(ulimit -Hn)")sh", false, "in the script"}}}}};
}

const Inspection<Launch> of_few_files(setting_open_files, find_few_files);

}  // namespace

std::optional<bool> inherits_address_limit(const Job& job) {
    const slurm::Options& asked = job.request.task.asked;
    if (job.reading && job.reading->sets_limits) {
        return false;
    }
    const auto own = asked.find("propagate");
    const std::optional<bool> is_carried = own == asked.end()
                                               ? site_carries_address_limit(job.request.environment)
                                               : own->second.empty() || lists_address_space(own->second);
    return is_carried == true && may_change_limits(job) ? std::nullopt : is_carried;
}

AddressLimit::AddressLimit(const Job& job) {
    // A "U" before the number stands for --propagate, which outranks slurm.conf.
    const std::string value = job.request.environment.get("SLURM_RLIMIT_AS");
    const bool is_asked = value.starts_with('U');
    const long bytes = parse_integer(value.substr(is_asked ? 1 : 0)).value_or(0);
    rlimit limit{};
    if (bytes <= 0 || getrlimit(RLIMIT_AS, &limit) != 0 || static_cast<rlim_t>(bytes) >= limit.rlim_cur ||
        (!is_asked && site_carries_address_limit(job.request.environment) != true) ||
        may_change_limits(job)) {
        return;
    }
    before_ = limit;
    job.system().limit_address_space(bytes);
    limit.rlim_cur = std::min(limit.rlim_cur, std::max(static_cast<rlim_t>(bytes), least_address_space));
    setrlimit(RLIMIT_AS, &limit);
}

AddressLimit::~AddressLimit() {
    if (before_) {
        setrlimit(RLIMIT_AS, &*before_);
    }
}

}  // namespace torch_env::launch
