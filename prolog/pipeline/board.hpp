// A notice board for the tasks of one step on one node: a file in memory that they all inherit.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/json.hpp"
#include "wire/deadline.hpp"

namespace torch_env::pipeline {

class Board {
  public:
    // With no descriptor, the task is on its own.
    explicit Board(int descriptor = -1);

    void post(const std::string& key, const Json& value) const;
    std::optional<Json> read(const std::string& key);

    // An array of the notices "KEY 0" to "KEY count-1". Null stands for those that have not come by the
    // deadline, or when nothing has been posted for as long as `patience`.
    Json gather(const std::string& key, int count, Deadline deadline,
                std::chrono::seconds patience = std::chrono::seconds(10));

    // Posts this task's part. One task gathers all the parts, and each gets what `sum` makes of them.
    Json pool(const std::string& key, const Json& own, int rank, int count, Deadline deadline,
              const std::function<Json(const Json&)>& sum);

    // Has every task's later `pool` wait this much longer for one that has not posted.
    void announce_delay(std::chrono::seconds delay) const;

    // What `find` gives, perhaps from another task that has already called it. Different questions, which may
    // be any text, are asked side by side.
    Json once(const std::string& question, Deadline deadline, const std::function<Json()>& find);

    // Waits for a notice that one task makes for all. Gives nothing if it is this task's turn to make it, or
    // if time is up. A turn ends with the task's process, so one that dies holds nobody up.
    std::optional<Json> await_or_take_turn(const std::string& key, Deadline deadline);

  private:
    void catch_up();
    Json gather_with_delay(const std::string& key, int count, Deadline deadline);
    // Sleeps until `key` is posted, or `gives_up`, which is asked every second.
    std::optional<Json> await(const std::string& key, Deadline deadline,
                              const std::function<bool()>& gives_up);

    int descriptor_ = -1;
    std::shared_ptr<std::uint32_t> bell_;  // a futex at the start of the file, which counts the notices
    std::string notices_;                  // the rest of the file, as far as it has been read
};

}  // namespace torch_env::pipeline
