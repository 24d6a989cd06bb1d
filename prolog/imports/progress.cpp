#include "imports/progress.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "imports/imports.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::imports {
namespace {

bool someone_waits = false;

void count_seconds(const std::shared_future<void>& end) {
    // The plugin's helper is not in the foreground, and `stty tostop` would stop it for writing.
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stop, nullptr);
    const Descriptor terminal(open("/dev/tty", O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    std::string line;
    for (int seconds = 1; end.wait_for(std::chrono::seconds(1)) == std::future_status::timeout; ++seconds) {
        line = fmt::format("torch-env: trying the job's imports, {} s", seconds);
        write_all(terminal.get(), '\r' + line);
    }
    if (!line.empty()) {
        write_all(terminal.get(), fmt::format("\r{:{}}\r", "", line.size()));
    }
}

}  // namespace

void show_progress_on_terminal() {
    someone_waits = true;
}

Progress::Progress() {
    try {
        if (someone_waits || isatty(STDERR_FILENO) != 0) {
            counter_ = std::async(std::launch::async, count_seconds, end_.get_future().share());
        }
    } catch (const std::system_error&) {
        counter_ = {};  // the user is at their limit of threads
    }
}

Progress::~Progress() {
    end_.set_value();
}

}  // namespace torch_env::imports
