#include "slurm/real_sbatch.hpp"

#include <linux/memfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::slurm {
namespace {

// The wrappers that we have become, after our session's number: a job that inherits it has another.
constexpr std::string_view tried_variable = "_TORCH_ENV_SBATCH_TRIED";

Strings wrappers_tried(const Environment& environment) {
    Strings tried = environment.list(tried_variable);
    const std::string session = std::to_string(getsid(0));
    return !tried.empty() && tried.front() == session ? tried : Strings{session};
}

bool calls_us(const std::string& program) {
    constexpr std::size_t longest_wrapper = 4096;
    const std::string text = read_file(program, longest_wrapper).value_or("");
    return std::ranges::any_of(split_lines(text), [](const std::string& line) {
        return contains(replace_all(line.substr(0, line.find('#')), "\"", ""), "torch-env sbatch $@");
    });
}

constexpr std::size_t longest_input = std::size_t{4} << 20U;

// Replaces a stream on standard input by a file in memory with the same bytes, unless `ulimit -f` is in the
// way.
bool make_input_a_file() {
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < longest_input) {
        return false;
    }
    const Descriptor copy(static_cast<int>(syscall(SYS_memfd_create, "script", MFD_CLOEXEC)));
    if (!copy) {
        return false;
    }
    std::array<char, 16384> buffer;
    for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) != 0;) {
        if (count < 0 || !write_all(copy.get(), {buffer.data(), static_cast<std::size_t>(count)})) {
            // sbatch would submit the rest of the script alone.
            throw std::system_error(errno, std::generic_category(), "cannot keep the script of the pipe");
        }
    }
    lseek(copy.get(), 0, SEEK_SET);
    return dup2(copy.get(), STDIN_FILENO) == STDIN_FILENO;
}

std::string script_on_input() {
    struct stat status {};
    fstat(STDIN_FILENO, &status);
    // ssh and Node.js give a socket where a shell gives a pipe.
    const bool is_stream = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (is_stream ? !make_input_a_file() : !S_ISREG(status.st_mode)) {
        return "";
    }
    const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    const Result<std::string> text = read_descriptor(STDIN_FILENO, longest_input + 1);
    lseek(STDIN_FILENO, start, SEEK_SET);
    return text.value_or("");
}

}  // namespace

bool is_wrapper(const std::string& program) {
    return read_file(program, 4).value_or("") != "\177ELF";
}

std::optional<std::string> find_real_sbatch(Environment& environment, const std::string& directory) {
    Strings tried = wrappers_tried(environment);
    environment.unset(tried_variable);
    for (const std::string& folder :
         split(environment.find("PATH").value_or(std::string(default_path)), ':')) {
        std::string found = join_path(join_path(directory, folder), "sbatch");
        if (is_executable_file(found) && !contains(tried, found) && !calls_us(found)) {
            if (is_wrapper(found)) {
                tried.push_back(found);
                environment.set(tried_variable, join(tried, ":"));
            }
            return found;
        }
    }
    return std::nullopt;
}

std::optional<SbatchCall> read_sbatch_call(const std::string& program, const Strings& arguments) {
    SbatchCall call{program, read_sbatch_line(arguments)};
    const Options& options = call.line.options;
    if (options.contains("help") || options.contains("usage") || options.contains("version")) {
        return std::nullopt;
    }
    if (call.line.command.empty() && !options.contains("wrap") && foreign_option(options).empty()) {
        call.input = script_on_input();
    }
    return call;
}

bool has_our_plugin(const std::string& sbatch, const Environment& environment, Deadline deadline) {
    const auto help = run_process({{sbatch, "--help"}, environment}, deadline);
    return !help || !help->succeeded() || contains(help->output, "--torch-env");
}

}  // namespace torch_env::slurm
