#include "slurm/real_sbatch.hpp"

#include <linux/memfd.h>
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

bool calls_us(const std::string& program) {
    constexpr std::size_t longest_wrapper = 4096;
    const std::string text = read_file(program, longest_wrapper).value_or("");
    return text.starts_with("#!") && std::ranges::any_of(split_lines(text), [](const std::string& line) {
               return contains(replace_all(line.substr(0, line.find('#')), "\"", ""), "torch-env sbatch");
           });
}

// Replaces a stream on standard input by a file in memory with the same bytes.
bool make_input_a_file() {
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
    const Result<std::string> text = read_descriptor(STDIN_FILENO, std::size_t{4} << 20U);
    lseek(STDIN_FILENO, start, SEEK_SET);
    return text.value_or("");
}

}  // namespace

std::optional<std::string> find_real_sbatch(const Environment& environment, const std::string& directory) {
    std::optional<std::string> found = find_program("sbatch", environment, directory);
    if (!found || !calls_us(*found)) {
        return found;
    }
    for (const std::string& folder : environment.list("PATH")) {
        found = find_program(join_path(folder, "./sbatch"), environment, directory);
        if (found && !calls_us(*found)) {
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
