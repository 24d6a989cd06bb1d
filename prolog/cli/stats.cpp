// torch-env stats: what the log says was refused, and what that would have saved.
#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "history/statistics.hpp"
#include "report/json.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::cli {
namespace {

Result<void> read_log(history::LoggedJobs& log, const std::string& name) {
    if (name == "-") {
        return log.read(STDIN_FILENO, "standard input");
    }
    const Descriptor file(open(name.c_str(), O_RDONLY | O_CLOEXEC));
    return file ? log.read(file.get(), name) : system_failure(name, errno);
}

int stats(const Arguments& arguments) {
    if (arguments.words.empty() && isatty(STDIN_FILENO) != 0) {
        return usage_error("stats needs the log, as in: journalctl -t torch-env -o cat | torch-env stats");
    }
    history::LoggedJobs log;
    int code = exit_code::may_run;
    for (const std::string& name : arguments.words.empty() ? Strings{"-"} : arguments.words) {
        if (const Result<void> read = read_log(log, name); !read) {
            code = usage_error(read.error().message);
        }
    }
    if (code != exit_code::may_run && log.lines == 0) {
        return code;
    }
    log.finish();
    const Json statistics =
        history::statistics_of(log, {Environment::of_this_process(), Deadline::in(std::chrono::hours(1))});
    print_output(arguments.has("json") ? report::json_text(statistics)
                                       : history::statistics_text(statistics));
    return code;
}

}  // namespace

Subcommand stats_command() {
    return {"stats", "Count the log's refusals by cause, and see from sacct whether they were right",
            shared_options({"json"}), "FILE...", stats};
}

}  // namespace torch_env::cli
