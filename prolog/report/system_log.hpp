// One line of JSON in the system log for each verdict. The format is public: see docs/reference/formats.md.
#pragma once

#include <string>

#include "core/verdict.hpp"

namespace torch_env::report {

struct LogEntry {
    std::string stage;  // submission, batch, step, interactive
    std::string job;    // empty at submission
    std::string node;
    std::string partition;
    std::string profile;
    std::string array;       // 16_1, for a task of one
    std::string step;        // srun's
    std::string submission;  // see Request::submission
    Strings modules;
    bool test_only = false;
    bool by_default = false;
};

// `findings` are weighed twice: by `policy`, and as if it enforced.
std::string log_line(const LogEntry& entry, const Findings& findings, const Policy& policy);

// Never waits: with no logger, or a busy one, the line is lost.
void send_to_log(const std::string& socket_path, const std::string& line);

}  // namespace torch_env::report
