// What is asked of the pipeline, by the plugin or by a person.
#pragma once

#include "core/environment.hpp"
#include "core/verdict.hpp"
#include "node/source.hpp"
#include "slurm/task.hpp"
#include "wire/deadline.hpp"

namespace torch_env {

// As sbatch gets it: Slurm runs a copy, which need not be executable.
struct BatchScript {
    Strings command;  // its name and arguments
    std::string text;
};

struct Request {
    std::optional<std::string> profile;  // as typed; unset: the environment is judged as it stands
    std::string named_environment;       // its folder, once a Job has put "auto" in the place of its name
    bool by_default = false;             // the profile is the partition's, and the job did not ask for one
    std::optional<Mode> mode;            // unset: the site's
    Mode default_mode = Mode::enforce;   // plugstack.conf's, for when site.lua does not say or cannot be read
    Strings skips;
    std::map<std::string, std::string> reasons_to_skip;  // for those that the user did not ask for
    bool bind = true;
    bool distributed = false;
    std::chrono::seconds preflight{0};  // how long the ranks wait for each other in one; 0: there is none
    bool independent_tasks = false;     // --kill-on-bad-exit=0: a refused task ends no other
    bool confirm = true;
    bool with_advice = false;
    bool build = false;        // the command compiles against torch, and needs no accelerator
    bool runs = false;         // the command will really run in the prepared environment; else we only look
    bool starts_task = false;  // the plugin asks, on a node
    bool seeks_torch = false;  // only that: no interpreter is started for code that cannot import it

    Strings command;
    std::optional<BatchScript> script;  // that the command runs, before the queue
    Environment environment;
    std::string directory;
    Environment submitter;  // where the submitting shell found its modules

    std::string config;
    node::Source source;  // empty parts: the site's, else this machine
    slurm::Task task;
    std::string submission;  // a token that is the same in all of a job's lines in the log
    Deadline deadline = Deadline::in(std::chrono::seconds(180));

    bool is_auto() const { return to_lower(trim(profile.value_or(""))) == "auto"; }
};

}  // namespace torch_env
