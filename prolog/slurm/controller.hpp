// What slurmctld knows of the nodes, asked through Slurm's own commands.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/environment.hpp"
#include "core/process.hpp"
#include "core/result.hpp"
#include "wire/deadline.hpp"

namespace torch_env::slurm {

// Nodes of one partition that Slurm cannot tell apart.
struct NodeGroup {
    std::string partition;
    bool is_default = false;
    bool whole_nodes = false;  // the partition gives a job all that its nodes have
    Strings features;
    std::string gres;
    Strings nodes;
};

// In one line of `scontrol --oneliner`; empty if it is not there.
std::string field_of(const std::string& line, std::string_view key);

std::vector<NodeGroup> parse_node_groups(std::string_view sinfo_output);

// Whether a job_submit plugin may give a job other nodes or more of them. `settings` as below.
bool has_job_filter(const std::map<std::string, std::string>& settings);

class Controller {
  public:
    // Of `environment`, only what finds Slurm is used: SINFO_PARTITION and the like would change the answers.
    Controller(const Environment& environment, Deadline deadline);

    // Two requests to slurmctld, whatever the size of the cluster.
    Result<std::vector<NodeGroup>> node_groups() const;

    // By node, in seconds since 1970. Nodes that are off, or have never been seen, are left out.
    Result<std::unordered_map<std::string, long>> boot_times() const;
    // By partition. Unlike the groups, these count cloud nodes that are powered down.
    Result<std::map<std::string, std::size_t>> partition_sizes() const;
    // Those that give a job whole nodes. From Slurm 26.05, the groups no longer say so.
    Result<Strings> exclusive_partitions() const;
    // slurm.conf as the controller has it, by key.
    Result<std::map<std::string, std::string>> settings() const;

    // What any of Slurm's commands prints, if it succeeds.
    Result<std::string> ask(Strings command) const;

  private:
    Environment environment_;
    Deadline deadline_;
};

}  // namespace torch_env::slurm
