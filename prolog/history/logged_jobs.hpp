// The jobs in our log, each once, however many lines it has left there.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

#include "core/result.hpp"

namespace torch_env::history {

// Kept small: a year's log has millions.
struct LoggedJob {
    std::u16string errors;    // indexes into LoggedJobs::ids, of what enforce would refuse it for
    std::u16string warnings;  // likewise
    std::uint64_t submission = 0;
    std::uint32_t uid = 0;
    bool was_refused = false;
    bool known_before_queue = false;
    bool script_was_refused = false;  // and if it also started, the job was moved off a bad node
    bool script_started = false;
};

class LoggedJobs {
  public:
    // To its end. Lines may come in any order, and from several files.
    Result<void> read(int descriptor, const std::string& name);
    // Once all is read: gives each job what was found at its submission.
    void finish();

    // Those that started, by number and user.
    std::unordered_map<std::uint64_t, LoggedJob> started;
    std::vector<LoggedJob> never_queued;
    Strings ids;
    std::size_t lines = 0;
    std::size_t cut_lines = 0;
    std::size_t foreign_lines = 0;

    static std::uint32_t number_of(std::uint64_t key) { return static_cast<std::uint32_t>(key >> 32U); }

  private:
    void take(std::string_view line);
    void add_ids(std::string_view list, std::u16string& indexes);

    std::map<std::string, char16_t, std::less<>> index_of_;
    std::unordered_map<std::uint64_t, LoggedJob> submissions_;  // only those with a finding
};

}  // namespace torch_env::history
