#include "pipeline/board.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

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

// A notice wakes only those who wait for a key with the same one of 32 tones.
std::uint32_t tone_of(const std::string& key) {
    return std::uint32_t{1} << (std::hash<std::string>()(key) % 32);
}

// FUTEX_WAIT_BITSET takes a time, and not a duration.
timespec time_in(std::chrono::nanoseconds duration) {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return as_timespec(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec) + duration);
}

}  // namespace

Board::Board(int descriptor) {
    constexpr std::size_t size = sizeof(std::uint32_t);
    void* const page = descriptor >= 0 && fallocate(descriptor, 0, 0, size) == 0
                           ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                           : MAP_FAILED;
    if (page != MAP_FAILED) {
        descriptor_ = descriptor;
        bell_.reset(static_cast<std::uint32_t*>(page), [](std::uint32_t* bell) { munmap(bell, size); });
    }
}

void Board::post(const std::string& key, const Json& value) const {
    if (!bell_) {
        return;
    }
    // The first newline ends whatever a task that died in mid-write has left.
    const std::string line = fmt::format("\n{}\t{}\n", key, wire::encode(value));
    lock(descriptor_, F_SETLKW, F_WRLCK, writing_lock);
    [[maybe_unused]] const ssize_t written =
        pwrite(descriptor_, line.data(), line.size(), static_cast<off_t>(size_of(descriptor_)));
    lock(descriptor_, F_SETLK, F_UNLCK, writing_lock);
    __atomic_add_fetch(bell_.get(), 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, bell_.get(), FUTEX_WAKE_BITSET, INT_MAX, nullptr, nullptr, tone_of(key));
}

void Board::catch_up() {
    const std::size_t known = notices_.size();
    const std::size_t start = sizeof(std::uint32_t) + known;
    if (const std::size_t size = size_of(descriptor_); size > start) {
        notices_.resize(known + size - start);
        const ssize_t count = pread(descriptor_, &notices_[known], size - start, static_cast<off_t>(start));
        notices_.resize(known + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
}

// The last of that key. Those of other keys, which are most, are never taken apart.
std::optional<Json> Board::read(const std::string& key) {
    catch_up();
    const std::string start = fmt::format("\n{}\t", key);
    std::string_view last;
    for (std::string_view rest = notices_;
         const void* const found = memmem(rest.data(), rest.size(), start.data(), start.size());) {
        rest.remove_prefix(static_cast<const char*>(found) - rest.data() + start.size());
        last = contains(rest, "\n") ? rest.substr(0, rest.find('\n')) : last;
    }
    return wire::decode(last);
}

Json Board::once(const std::string& question, Deadline deadline, const std::function<Json()>& find) {
    const std::string key = fmt::format("answer {}", std::hash<std::string>()(question));
    if (auto notice = await_or_take_turn(key, deadline)) {
        return *std::move(notice);
    }
    Json found = find();
    post(key, found);
    return found;
}

void Board::announce_delay(std::chrono::seconds delay) const {
    post("delay", delay.count());
}

Json Board::pool(const std::string& key, const Json& own, int rank, int count, Deadline deadline,
                 const std::function<Json(const Json&)>& sum) {
    if (count == 1) {
        return sum(Json::array({own}));
    }
    post(fmt::format("{} {}", key, rank), own);
    return once("sum of " + key, deadline, [&] { return sum(gather_with_delay(key, count, deadline)); });
}

Json Board::gather_with_delay(const std::string& key, int count, Deadline deadline) {
    // A task's own stage is short, so when the board falls silent, one that has not posted has died.
    const Json all = gather(key, count, deadline);
    const auto delay = read("delay");
    return delay && std::ranges::any_of(all, std::mem_fn(&Json::is_null))
               ? gather(key, count, deadline, std::chrono::seconds(delay->get<long>()))
               : all;
}

Json Board::gather(const std::string& key, int count, Deadline deadline, std::chrono::seconds patience) {
    Deadline silence = Deadline::in(patience);
    const std::function<bool()> has_fallen_silent = [&, heard = notices_.size()]() mutable {
        silence = std::exchange(heard, notices_.size()) == notices_.size() ? silence : Deadline::in(patience);
        return silence.passed();
    };
    Json::array_t all(static_cast<std::size_t>(count));
    // The last task starts last, so once it is there, most others are.
    for (std::size_t index = all.size(); index-- > 0;) {
        all[index] = await(fmt::format("{} {}", key, index), deadline, has_fallen_silent).value_or(Json());
    }
    return all;
}

std::optional<Json> Board::await_or_take_turn(const std::string& key, Deadline deadline) {
    // Each key has a byte of its own to lock.
    const auto turn = writing_lock + 1 + static_cast<off_t>(std::hash<std::string>()(key) >> 2U);
    const auto notice = await(key, deadline, [&] { return lock(descriptor_, F_SETLK, F_WRLCK, turn); });
    // The turn may have come from a task that posted and ended.
    return notice ? notice : read(key);
}

std::optional<Json> Board::await(const std::string& key, Deadline deadline,
                                 const std::function<bool()>& gives_up) {
    while (bell_) {
        const std::uint32_t rung = __atomic_load_n(bell_.get(), __ATOMIC_SEQ_CST);
        if (auto notice = read(key); notice || gives_up() || deadline.passed()) {
            return notice;
        }
        const timespec until = time_in(deadline.nap());
        syscall(SYS_futex, bell_.get(), FUTEX_WAIT_BITSET, rung, &until, nullptr, tone_of(key));
    }
    return std::nullopt;
}

}  // namespace torch_env::pipeline
