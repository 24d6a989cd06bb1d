// What the table in runner.cpp and the files of its tools share.
#pragma once

#include <map>

#include "core/process.hpp"
#include "program/command.hpp"

namespace torch_env::program {

// One use of a runner. Its tool's `enter` turns it into what the command gets.
struct RunnerCall {
    Runner runner;
    std::vector<std::pair<std::string, std::string>>
        options;  // by long name, as "--name"; a switch has no value
    Strings command;
    Environment environment;
    std::string directory;

    // The last value of the option, else that of the variable.
    std::string value(std::string_view option, std::string_view variable = "") const;
    bool has(std::string_view option, std::string_view variable = "") const;
    void doubt(const std::string& why) { runner.doubt = runner.doubt.empty() ? why : runner.doubt; }
    void activate_conda(const std::string& prefix, const std::string& name);
};

Result<void> enter_uv(RunnerCall& call);
Result<void> enter_pixi(RunnerCall& call);
Result<void> enter_poetry(RunnerCall& call);

// Each fails if the environment is out of date, or if that cannot be learned. `request` starts the tool in an
// empty folder, and lacks only the arguments.
Result<void> confirm_uv(const Runner& runner, ProcessRequest request, Deadline deadline);
Result<void> confirm_pixi(const Runner& runner, ProcessRequest request, Deadline deadline);

// The settings of a TOML file by dotted key, without quotes. A value that spans lines is cut to its first.
using Settings = std::map<std::string, std::string>;
Settings read_toml(const std::string& file);
bool has_table(const Settings& settings, const std::string& name);

}  // namespace torch_env::program
