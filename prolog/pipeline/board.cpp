#include "pipeline/board.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "core/wire.hpp"

namespace torch_env::pipeline {
namespace {

// fcntl locks belong to a process. flock would belong to the descriptor, which the tasks share.
bool lock(int descriptor, int command, short type, off_t byte) {
    struct flock range {};
    range.l_type = type;
    range.l_start = byte;
    range.l_len = 1;
    return fcntl(descriptor, command, &range) == 0;
}

constexpr off_t writing_lock = 0;

std::size_t size_of(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
}

template <class Condition>
void wait_until(const Condition& condition, Deadline deadline) {
    using namespace std::chrono_literals;
    for (auto pause = 200us; !condition() && !deadline.passed(); pause = std::min(pause * 3 / 2, 10'000us)) {
        std::this_thread::sleep_for(pause);
    }
}

}  // namespace

void Board::post(const std::string& key, const Json& value) const {
    // The first newline ends whatever a task that died in mid-write has left.
    const std::string line = fmt::format("\n{}\t{}\n", key, wire::encode(value));
    lock(descriptor_, F_SETLKW, F_WRLCK, writing_lock);
    [[maybe_unused]] const ssize_t written =
        pwrite(descriptor_, line.data(), line.size(), static_cast<off_t>(size_of(descriptor_)));
    lock(descriptor_, F_SETLK, F_UNLCK, writing_lock);
}

void Board::catch_up() {
    std::string fresh(std::max(size_of(descriptor_), bytes_read_) - bytes_read_, '\0');
    const ssize_t count = pread(descriptor_, fresh.data(), fresh.size(), static_cast<off_t>(bytes_read_));
    fresh.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    fresh.resize(fresh.rfind('\n') + 1);
    bytes_read_ += fresh.size();
    for (const std::string& line : split(fresh, '\n')) {
        const std::size_t tab = line.find('\t');
        notices_[line.substr(0, tab)] = line.substr(tab + 1);
    }
}

std::optional<Json> Board::read(const std::string& key) {
    if (!notices_.contains(key)) {
        catch_up();
    }
    const auto notice = notices_.find(key);
    return notice == notices_.end() ? std::nullopt : wire::decode(notice->second);
}

Json Board::once(const std::string& key, int turn, Deadline deadline, const std::function<Json()>& find) {
    if (const auto notice = await_or_take_turn(key, turn, deadline)) {
        return *notice;
    }
    Json found = find();
    post(key, found);
    return found;
}

void Board::announce_delay(std::chrono::seconds delay) const {
    post("delay", delay.count());
}

Json Board::once_slowly(const std::string& question, std::chrono::seconds slowest, Deadline deadline,
                        const std::function<Json()>& ask) {
    constexpr std::size_t turns = std::size_t{1} << 30U;
    const std::size_t digest = std::hash<std::string>()(question);
    return once(fmt::format("answer {}", digest), first_question_turn + static_cast<int>(digest % turns),
                deadline, [&] {
                    announce_delay(slowest);
                    return ask();
                });
}

Json Board::exchange(const std::string& key, const Json& own, int rank, int count, Deadline deadline) {
    if (count == 1) {
        return Json::array({own});
    }
    post(fmt::format("{} {}", key, rank), own);
    // Tasks start together and their own stage is short, so one that is later than this has died.
    const Json all = gather(key, count, deadline.capped(std::chrono::seconds(10)));
    catch_up();
    const auto delay = read("delay");
    return delay ? gather(key, count, deadline.capped(std::chrono::seconds(delay->get<long>()))) : all;
}

Json Board::gather(const std::string& key, int count, Deadline deadline) {
    Json all = Json::array();
    for (int index = 0; index < count; ++index) {
        std::optional<Json> notice;
        wait_until(
            [&] { return (notice = read(fmt::format("{} {}", key, index))).has_value() || descriptor_ < 0; },
            deadline);
        all.push_back(notice.value_or(Json()));
    }
    return all;
}

std::optional<Json> Board::await_or_take_turn(const std::string& key, int turn, Deadline deadline) {
    wait_until(
        [&] {
            return descriptor_ < 0 || read(key) ||
                   lock(descriptor_, F_SETLK, F_WRLCK, writing_lock + 1 + turn);
        },
        deadline);
    return read(key);
}

}  // namespace torch_env::pipeline
