#include "history/logged_jobs.hpp"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <utility>

namespace torch_env::history {
namespace {

constexpr std::size_t longest_line = std::size_t{1} << 20U;
constexpr std::size_t most_ids = 60'000;

// The value after `key`, which has its quotes and colon; less its own quotes or brackets. Our lines are flat
// and their strings escaped, so a key cannot be mistaken. A JSON parser would take ten times as long.
std::string_view value_after(std::string_view line, std::string_view key) {
    const auto* const found =
        static_cast<const char*>(memmem(line.data(), line.size(), key.data(), key.size()));
    if (found == nullptr) {
        return {};
    }
    line.remove_prefix(static_cast<std::size_t>(found - line.data()) + key.size());
    if (line.starts_with('"') || line.starts_with('[')) {
        return line.substr(1, line.find(line.front() == '[' ? ']' : '"', 1) - 1);
    }
    return line.substr(0, line.find_first_of(",}"));
}

std::uint64_t number_in(std::string_view text, int base = 10) {
    std::uint64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number, base);
    return number;
}

void add_once(const std::u16string& more, std::u16string& indexes) {
    for (const char16_t index : more) {
        if (indexes.find(index) == std::u16string::npos) {
            indexes += index;
        }
    }
}

void merge_into(LoggedJob& job, const LoggedJob& more) {
    add_once(more.errors, job.errors);
    add_once(more.warnings, job.warnings);
    job.submission = job.submission != 0 ? job.submission : more.submission;
    job.uid = more.uid;
    job.was_refused = job.was_refused || more.was_refused;
    job.script_was_refused = job.script_was_refused || more.script_was_refused;
    job.script_started = job.script_started || more.script_started;
    job.known_before_queue = job.known_before_queue || more.known_before_queue;
}

}  // namespace

void LoggedJobs::add_ids(std::string_view list, std::u16string& indexes) {
    for (const std::string& quoted : list.empty() ? Strings{} : split(list, ',')) {
        const std::string id = replace_all(quoted, "\"", "");
        if (!index_of_.contains(id) && ids.size() < most_ids) {
            index_of_[id] = static_cast<char16_t>(ids.size());
            ids.push_back(id);
        }
        if (const auto known = index_of_.find(id); known != index_of_.end()) {
            add_once({known->second}, indexes);
        }
    }
}

void LoggedJobs::take(std::string_view line) {
    line = trim(line);
    const std::size_t brace = line.find("{\"");
    const bool is_tagged = contains(line.substr(0, brace), "torch-env");
    const std::string_view object = brace == std::string_view::npos ? "" : line.substr(brace);
    const std::string_view stage = value_after(object, "\"stage\":");
    const std::string_view would_refuse = value_after(object, "\"would_refuse\":");
    if (stage.empty() || would_refuse.empty() || !object.ends_with('}') || object.rfind("{\"") != 0 ||
        value_after(object, "\"schema\":") != "1") {
        const bool is_ours = !object.empty() && (is_tagged || contains(object, "\"errors\":["));
        (is_ours ? cut_lines : foreign_lines) += line.empty() ? 0 : 1;
        return;
    }
    ++lines;
    LoggedJob job{.submission = number_in(value_after(object, "\"submission\":"), 16),
                  .uid = static_cast<std::uint32_t>(number_in(value_after(object, "\"uid\":"))),
                  .was_refused = value_after(object, "\"verdict\":") == "fail"};
    add_ids(value_after(object, "\"errors\":"), job.errors);
    add_ids(value_after(object, "\"warnings\":"), job.warnings);
    if (stage == "batch") {
        job.script_was_refused = std::exchange(job.was_refused, false);
        job.script_started = !job.script_was_refused;
    }
    if (stage != "submission") {
        merge_into(started[number_in(value_after(object, "\"job\":")) << 32U | job.uid], job);
        return;
    }
    job.known_before_queue = !job.errors.empty();
    if ((job.errors.empty() && job.warnings.empty()) || value_after(object, "\"test_only\":") == "true") {
        return;
    }
    if (job.submission != 0) {
        merge_into(submissions_[job.submission], job);
    } else if (job.was_refused) {
        never_queued.push_back(job);
    }
}

Result<void> LoggedJobs::read(int descriptor, const std::string& name) {
    std::string buffer(longest_line, '\0');
    const std::size_t earlier_lines = lines + foreign_lines;
    for (std::size_t kept = 0;;) {
        const ssize_t count = ::read(descriptor, buffer.data() + kept, buffer.size() - kept);
        if (count < 0) {
            return system_failure(name, errno);
        }
        std::string_view text(buffer.data(), kept + static_cast<std::size_t>(count));
        if (lines + foreign_lines == earlier_lines && text.starts_with("\x1f\x8b")) {
            return failure(ErrorKind::invalid, "{} is compressed: use zcat -f FILE... | torch-env stats",
                           name);
        }
        for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
            take(text.substr(0, end));
            text.remove_prefix(end + 1);
        }
        if (count == 0 || text.size() == buffer.size()) {
            take(text);
            text = {};
        }
        if (count == 0) {
            return {};
        }
        kept = text.size();
        std::copy(text.begin(), text.end(), buffer.begin());
    }
}

void LoggedJobs::finish() {
    std::vector<std::uint64_t> reached;
    for (auto& [key, job] : started) {
        if (job.script_was_refused && job.script_started && !job.was_refused) {
            add_once(std::exchange(job.errors, {}), job.warnings);
        }
        job.was_refused = job.was_refused || (job.script_was_refused && !job.script_started);
        if (const auto own = submissions_.find(job.submission);
            own != submissions_.end() && own->second.uid == job.uid) {
            merge_into(job, own->second);
            reached.push_back(job.submission);
        }
    }
    for (const std::uint64_t token : reached) {
        submissions_.erase(token);
    }
    // The others have not started yet, or never will.
    for (auto each = submissions_.begin(); each != submissions_.end(); each = submissions_.erase(each)) {
        if (each->second.was_refused) {
            never_queued.push_back(std::move(each->second));
        }
    }
}

}  // namespace torch_env::history
