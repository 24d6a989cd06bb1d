// The facts that the checks of this folder share: a Python command, its code, and how it is started.
#pragma once

#include "core/check.hpp"
#include "launch/code.hpp"
#include "launch/layout.hpp"

namespace torch_env::launch {

// Processes that must find each other before any can work: launchers, or the ranks themselves.
struct Meeting {
    std::string who;  // torchrun, accelerate, init_process_group
    bool is_of_launchers = true;
    std::optional<long> least;  // how many it waits for
    std::optional<long> most;
    std::string size_setting;            // that says so: --nnodes=2
    std::string same_rank;               // a clause, if every task would claim one rank
    std::optional<std::string> address;  // where they meet; empty if none is given, and so this host
    bool may_be_joined = false;          // from another job, since it names an address
    std::optional<long> workers;         // that each starts
    // As with c10d: the store is opened by whoever takes the address for its own name.
    bool elects_host = false;
    bool is_certain = true;
    std::vector<Evidence> evidence;
};

struct Launch {
    const Job& job;
    const program::Interpreter& python;
    Environment environment;  // the program's, with stand-ins
    Code code;
    std::optional<Layout> layout;
    std::optional<Meeting> meeting;

    // Empty if it is not set, or not known.
    std::string variable(std::string_view name) const;
};

// Of torchrun, accelerate or DeepSpeed, and of a program that calls init_process_group with no launcher.
std::optional<Meeting> meeting_of_launcher(const Launch& launch, const Layout& layout);
std::optional<Meeting> meeting_of_ranks(const Launch& launch, const Layout& layout);

// The lines that start it rightly on the job's nodes. "..." stands for the rest of the user's own.
std::vector<Fix> corrected_lines(const Launch& launch, const Layout& layout, const Meeting& meeting);

// The ones that make a DataLoader with workers, with how many.
std::vector<std::pair<Call, Argument>> loaders_with_workers(const Code& code);

inline Basis proof_if(bool is_certain) {
    return is_certain ? Basis::proof : Basis::suspicion;
}

extern const Check dist_same_rank;
extern const Check dist_too_few;
extern const Check dist_too_many;
extern const Check dist_devices;

}  // namespace torch_env::launch
