#include "history/job_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/files.hpp"
#include "step/move.hpp"

namespace torch_env::history {
namespace {

constexpr off_t tail_size = off_t{1} << 20U;
constexpr std::size_t longest_error = 8192;

struct Sign {
    std::string_view words;  // alternatives, with | between them
    std::vector<Needs> rests_on;
};

// The first that fits counts.
const std::vector<Sign>& signs_of_environment() {
    static const std::vector<Sign> signs = {
        {"shared object|shared libraries|GLIBC|CXXABI|undefined symbol|Illegal instruction|not found in the "
         "system path",
         {Needs::libraries, Needs::installation, Needs::packages}},
        {"not compiled with CUDA", {Needs::torch_build}},
        {"NVIDIA driver|no kernel image|driver version is insufficient|No CUDA GPUs|No HIP GPUs|invalid "
         "device ordinal",
         {Needs::driver, Needs::request, Needs::devices, Needs::device_variables}},
        {"ModuleNotFoundError|ImportError|No module named",
         {Needs::imports, Needs::packages, Needs::installation, Needs::command}},
        {"command not found|execve()|bad interpreter|can't open file|Lmod has detected|"
         "Unable to locate a modulefile|CondaError|EnvironmentNameNotFound|activate: No such file|"
         "python: No such file|using env:// rendezvous",
         {Needs::command, Needs::profile}},
    };
    return signs;
}

bool has_any(std::string_view line, std::string_view alternatives) {
    return std::ranges::any_of(split(alternatives, '|'),
                               [line](const std::string& words) { return contains(line, words); });
}

std::vector<Needs> grounds_of_error(std::string_view line) {
    const auto& signs = signs_of_environment();
    const auto sign =
        std::ranges::find_if(signs, [line](const Sign& one) { return has_any(line, one.words); });
    return sign == signs.end() ? std::vector<Needs>{} : sign->rests_on;
}

std::optional<std::string> tail_of(const std::string& path) {
    const Descriptor file(is_plain_file(path) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
    const off_t size = file ? lseek(file.get(), 0, SEEK_END) : -1;
    if (size < 0) {
        return std::nullopt;
    }
    std::string text(static_cast<std::size_t>(std::min(size, tail_size)), '\0');
    const ssize_t count = pread(file.get(), text.data(), text.size(), size - static_cast<off_t>(text.size()));
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return text;
}

// Less the "3: " of srun --label, and the "[rank3]: " of torch.
std::string_view without_rank(std::string_view line) {
    for (std::size_t colon = line.find(": "); colon != std::string_view::npos; colon = line.find(": ")) {
        if (!parse_integer(trim(line.substr(0, colon))) &&
            !(line.starts_with("[rank") && line[colon - 1] == ']')) {
            break;
        }
        line.remove_prefix(colon + 2);
    }
    return line;
}

std::string_view between(std::string_view text, std::string_view start, std::string_view end) {
    const std::size_t from = text.find(start);
    text = from == std::string_view::npos ? "" : text.substr(from + start.size());
    return text.substr(0, text.find(end));
}

bool is_exception(std::string_view line) {
    const std::string_view name = line.substr(0, line.find(':'));
    return !contains(name, " ") && (name.ends_with("Error") || name.ends_with("Exception"));
}

class Reader {
  public:
    explicit Reader(Output& output) : output_(output) {}

    void take(std::string_view line) {
        if (!take_of_refusal(line)) {
            take_of_slurm(line);
            take_of_traceback(line);
        }
    }

  private:
    bool take_of_refusal(std::string_view line) {
        if (static const std::string moved = fmt::format("torch-env: {}", step::was_moved);
            line.starts_with(moved)) {
            output_ = {.files = output_.files};  // what came before was another node's
        }
        if (line.starts_with("torch-env: job ")) {
            output_.job = between(line, "job ", " ");
        }
        const bool is_title =
            (line.starts_with("error[") || line.starts_with("warning[")) && contains(line, "]: ");
        in_report_ = is_title || (in_report_ && line.starts_with("  ") && !line.starts_with("  File "));
        if (is_title) {
            in_refusal_ = line.starts_with("error[");
            output_.refused_for =
                output_.refused_for.empty() ? between(line, "error[", "]") : output_.refused_for;
        }
        if (in_report_ && in_refusal_) {
            output_.refusal += std::string(line) + '\n';
        }
        return in_report_ || line.starts_with("torch-env: ");
    }

    void take_of_slurm(std::string_view line) {
        if (contains(line, "*** JOB ")) {
            output_.job = between(line, "*** JOB ", " ");
        }
        if (contains(line, " CANCELLED AT ") && contains(line, "*** ")) {
            output_.state = contains(line, "TIME LIMIT")     ? "TIMEOUT"
                            : contains(line, "NODE FAILURE") ? "NODE_FAIL"
                            : contains(line, "PREEMPTION")   ? "PREEMPTED"
                                                             : "CANCELLED";
        } else if (has_any(line, "oom-kill event|oom_kill event")) {
            output_.state = "OUT_OF_MEMORY";
        }
    }

    void take_of_traceback(std::string_view line) {
        if (line.starts_with("Traceback ")) {
            is_first_frame_ = true;
        }
        if (const std::string_view file = line.starts_with("  File \"") ? between(line, "\"", "\"") : "";
            contains(file, "/site-packages/")) {
            output_.prefix = file.substr(0, file.rfind("/lib", file.find("/site-packages/")));
        } else if (is_first_frame_ && file.ends_with(".py") && !contains(file, "/lib/python")) {
            output_.script = file;
            is_first_frame_ = false;
        }
        const bool is_error =
            !line.starts_with(' ') &&
            (is_exception(line) || !grounds_of_error(line).empty() ||
             has_any(line, "No such file or directory|Permission denied|Segmentation fault"));
        // A launcher only tells that its worker has died, and a warning ends nothing.
        const bool is_echo = has_any(line,
                                     "ChildFailedError|CalledProcessError|ProcessRaisedException|"
                                     "ProcessExitedException|SignalException");
        if (is_error && !has_any(line, "Warning|WARN|warning") && (!is_echo || output_.last_error.empty())) {
            output_.caught_error = std::exchange(is_chained_, false) ? output_.last_error : "";
            output_.last_error = trim(line.substr(0, longest_error));
        }
        is_chained_ =
            is_chained_ || has_any(line, "During handling of the above exception|was the direct cause of");
    }

    Output& output_;
    bool in_report_ = false;
    bool in_refusal_ = false;
    bool is_first_frame_ = false;
    bool is_chained_ = false;
};

}  // namespace

Output read_output(const Strings& files) {
    Output output;
    for (const std::string& file : files) {
        const auto text = contains(output.files, file) ? std::nullopt : tail_of(file);
        if (!text) {
            continue;
        }
        output.files.push_back(file);
        Reader reader(output);
        // A progress bar ends its lines with a carriage return.
        for (const std::string& line : split(replace_all(*text, "\r", "\n"), '\n')) {
            reader.take(without_rank(line));
        }
    }
    // A library that cannot load its parts often says so in words of its own, or blames the wrong one.
    if (std::ranges::count(grounds_of_error(output.caught_error), Needs::libraries) > 0) {
        output.last_error = output.caught_error;
    }
    output.rests_on = grounds_of_error(output.last_error);
    const std::string_view module = between(output.last_error, "No module named '", "'");
    output.lacked_module = module.substr(0, module.find('.'));
    output.lacked_memory = has_any(output.last_error, "MemoryError|out of memory|Cannot allocate memory");
    return output;
}

}  // namespace torch_env::history
