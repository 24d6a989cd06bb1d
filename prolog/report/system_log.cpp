#include "report/system_log.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::report {
namespace {

const auto start_of_process = std::chrono::steady_clock::now();

}  // namespace

std::string log_line(const LogEntry& entry, const Findings& findings, const Policy& policy) {
    constexpr std::size_t longest_field = 100;
    constexpr std::size_t most_modules = 30;
    const Verdict verdict = decide(findings, policy);
    Policy enforcing = policy;
    enforcing.mode = policy.mode == Mode::off ? Mode::off : Mode::enforce;
    Json errors = Json::array();
    Json warnings = Json::array();
    Json notes = Json::array();
    for (const Judged& judged : decide(findings, enforcing).findings) {
        if (judged.severity == Severity::error) {
            errors.push_back(judged.finding.id);
        } else if (judged.severity == Severity::warning) {
            warnings.push_back(judged.finding.id);
        } else {
            notes.push_back(judged.finding.id);
        }
    }
    Strings gaps;
    for (const NotChecked& gap : verdict.not_checked) {
        if (!contains(gaps, gap.what)) {
            gaps.push_back(gap.what);
        }
    }
    const auto field = [](const std::string& text) {
        return text.empty() ? Json() : Json(text.substr(0, longest_field));
    };
    // Loggers cut a line at a few kilobytes.
    Strings modules = entry.modules;
    modules.resize(std::min(modules.size(), most_modules));
    const char* mode = policy.mode == Mode::enforce ? "enforce" : policy.mode == Mode::warn ? "warn" : "off";
    const Json line = {{"schema", 1},
                       {"stage", entry.stage},
                       {"uid", getuid()},
                       {"job", field(entry.job)},
                       {"node", field(entry.node)},
                       {"partition", field(entry.partition)},
                       {"profile", field(entry.profile)},
                       {"array", field(entry.array)},
                       {"step", field(entry.step)},
                       {"submission", field(entry.submission)},
                       {"test_only", entry.test_only},
                       {"by_default", entry.by_default},
                       {"modules", modules},
                       {"time", std::time(nullptr)},
                       {"milliseconds",
                        (std::chrono::steady_clock::now() - start_of_process) / std::chrono::milliseconds(1)},
                       {"mode", mode},
                       {"verdict", verdict_json(verdict).at("verdict")},
                       {"would_refuse", !errors.empty()},
                       {"errors", errors},
                       {"warnings", warnings},
                       {"notes", notes},
                       {"not_checked", gaps}};
    return dump_json(line);
}

// syslog(3) would block on a logger that has stopped reading, and every job with it.
void send_to_log(const std::string& socket_path, const std::string& line) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (socket_path.empty() || socket_path.size() >= sizeof address.sun_path) {
        return;
    }
    socket_path.copy(address.sun_path, socket_path.size());
    const std::string message = fmt::format("<{}>torch-env[{}]: {}\n", LOG_USER | LOG_INFO, getpid(), line);
    for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
        const Descriptor log(socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        if (log && connect(log.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
            send(log.get(), message.data(), message.size(), MSG_NOSIGNAL);
            return;
        }
    }
}

}  // namespace torch_env::report
