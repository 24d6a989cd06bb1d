// Takes our probe where the user's `apptainer exec` would take their command, and runs nothing of theirs.
#pragma once

#include <functional>

#include "container/invocation.hpp"
#include "core/process.hpp"
#include "program/command.hpp"

namespace torch_env::container {

struct Bind {
    std::string source;  // empty: it is not there yet, or not known, and so was left out
    std::string destination;
};

struct WayIn {
    Strings runtime_line;     // up to and including the image
    Environment environment;  // the runtime's; PWD is the folder that it starts in
    std::string image;
    std::vector<Bind> binds;
    Strings overlays;
    Strings command;  // that the job runs inside, past the runscript

    // Sets a variable inside, whatever the image and the options say.
    void set(const std::string& name, const std::string& value);
};

struct Surroundings {
    std::string runtime;  // its path
    Environment environment;
    std::string directory;
    std::string scratch;  // an empty folder, for all that the runtime would write
    Deadline deadline;
    std::function<bool(const std::string&)> is_known;    // a word, or a part of one
    std::function<bool(const std::string&)> may_change;  // a path, before the command runs
};

// An error says why the image is not entered.
Result<WayIn> find_way_in(const Invocation& invocation, const Surroundings& around);

struct Located {
    program::Program program;  // Python or not found, with the image's paths
    Strings unseen;            // the folders of PYTHONPATH that the container lacks
};

// What the command is inside. Nothing if it is not Python, nor written in it.
Result<std::optional<Located>> locate(const WayIn& way, const Surroundings& around);

// Why a run in the container gave no answer.
tl::unexpected<Error> not_started(const Result<ProcessOutcome>& outcome);

}  // namespace torch_env::container
