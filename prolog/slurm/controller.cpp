#include "slurm/controller.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::slurm {
namespace {

template <class Map>
Map numbers_by_name(const std::string& output, std::string_view name, std::string_view key) {
    Map numbers;
    for (const std::string& line : split(output, '\n')) {
        if (const auto number = parse_integer(field_of(line, key))) {
            numbers[field_of(line, name)] = static_cast<typename Map::mapped_type>(*number);
        }
    }
    return numbers;
}

}  // namespace

std::string field_of(const std::string& line, std::string_view key) {
    const std::size_t found = (' ' + line).find(fmt::format(" {}=", key));
    if (found == std::string::npos) {
        return "";
    }
    const std::size_t start = found + key.size() + 1;
    return line.substr(start, line.find_first_of(" \n", start) - start);
}

std::vector<NodeGroup> parse_node_groups(std::string_view sinfo_output) {
    std::vector<NodeGroup> groups;
    for (const std::string& line : split_lines(sinfo_output)) {
        Strings fields = split(line, '|', Empty::keep);
        if (fields.size() != 5) {
            continue;
        }
        for (std::string& field : fields) {
            field = trim(field) == "(null)" ? "" : std::string(trim(field));
        }
        const bool is_default = fields[0].ends_with('*');
        groups.push_back({fields[0].substr(0, fields[0].size() - (is_default ? 1 : 0)), is_default,
                          fields[1].starts_with("EXCLUSIV"), split(fields[2], ','), fields[3],
                          expand_hosts(fields[4])});
    }
    return groups;
}

bool has_job_filter(const std::map<std::string, std::string>& settings) {
    const auto plugins = settings.find("JobSubmitPlugins");
    return plugins != settings.end() &&
           std::ranges::any_of(split(plugins->second, ','), [](const std::string& name) {
               return !is_one_of(name.substr(name.find('/') + 1), "require_timelimit throttle logging pbs");
           });
}

Controller::Controller(const Environment& environment, Deadline deadline) : deadline_(deadline) {
    for (const char* name : {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
        environment_.apply({{name, environment.find(name)}});
    }
    environment_.set("SLURM_TIME_FORMAT", "%s");
}

Result<std::string> Controller::ask(Strings command) const {
    const std::string name = command.front();
    // A Slurm under a prefix of the site's is found only through PATH, perhaps behind a wrapper of the
    // user's.
    std::optional<std::string> path;
    for (const std::string& folder : environment_.list("PATH")) {
        if (const std::string file = join_path(join_path("/", folder), name);
            !path && is_executable_file(file) && !is_users_own(file)) {
            path = file;
        }
    }
    path = path ? path : find_program(name, {}, "/");
    if (!path) {
        return failure(ErrorKind::missing, "{} is not on PATH", name);
    }
    command.front() = *path;
    return output_of({command, environment_, "/"}, deadline_);
}

Result<std::vector<NodeGroup>> Controller::node_groups() const {
    return ask({"sinfo", "--local", "--all", "--noheader", "--format=%P|%h|%f|%G|%N"}).map(parse_node_groups);
}

Result<std::unordered_map<std::string, long>> Controller::boot_times() const {
    return ask({"scontrol", "--all", "--oneliner", "show", "nodes"}).map([](const std::string& output) {
        return numbers_by_name<std::unordered_map<std::string, long>>(output, "NodeName", "BootTime");
    });
}

Result<std::map<std::string, std::size_t>> Controller::partition_sizes() const {
    return ask({"scontrol", "--all", "--oneliner", "show", "partitions"}).map([](const std::string& output) {
        return numbers_by_name<std::map<std::string, std::size_t>>(output, "PartitionName", "TotalNodes");
    });
}

Result<Strings> Controller::exclusive_partitions() const {
    return ask({"scontrol", "--all", "--oneliner", "show", "partitions"}).map([](const std::string& output) {
        Strings names;
        for (const std::string& line : split(output, '\n')) {
            if (const std::string kind = field_of(line, "Exclusive"); kind == "NODE" || kind == "TOPO") {
                names.push_back(field_of(line, "PartitionName"));
            }
        }
        return names;
    });
}

Result<std::map<std::string, std::string>> Controller::settings() const {
    return ask({"scontrol", "show", "config"}).map([](const std::string& output) {
        std::map<std::string, std::string> values;
        for (const std::string& line : split_lines(output)) {
            if (const std::size_t equals = line.find(" = "); equals != std::string::npos) {
                values.emplace(trim(line.substr(0, equals)),
                               line.substr(equals + 3) == "(null)" ? "" : line.substr(equals + 3));
            }
        }
        return values;
    });
}

}  // namespace torch_env::slurm
