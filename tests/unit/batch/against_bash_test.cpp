// Holds the reader to real bash: what bash does with a made-up script must be one of the ways that were read,
// with the same commands, arguments, folders, variables and final status.
#include <algorithm>
#include <iostream>
#include <set>

#include "batch/reading.hpp"
#include "batch/value.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "script_maker.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::batch {
namespace {

constexpr unsigned scripts_at_once = 100;
constexpr std::string_view killed = "137";  // by the limit on CPU time

// A run of the stand-in for Python: its status, folder, three variables, and words.
using Run = Strings;
constexpr std::size_t first_word = 5;

bool fits_pattern(const Value& pattern, std::string_view text) {
    const Strings pieces = split(pattern.raw(), Value::gap, Empty::keep);
    if (pieces.size() < 2 || !text.starts_with(pieces[0])) {
        return pattern.raw() == text;
    }
    std::size_t at = pieces[0].size();
    for (std::size_t index = 1; index + 1 < pieces.size() && at != std::string::npos; ++index) {
        at = text.find(pieces[index], at);
        at += at == std::string::npos ? 0 : pieces[index].size();
    }
    return at != std::string::npos && text.substr(at).ends_with(pieces.back());
}

bool is_as_claimed(const Command& command, const Run& run) {
    Value words;
    for (const std::string& word : from(command.words, 1)) {
        const Value value = Value::from_shown(word);
        words += value.is_empty().has_value() ? value + "\37" : value;
    }
    const auto has = [&](const char* name, std::size_t field) {
        return fits_pattern(Value::from_shown(command.environment.find(name).value_or("(unset)")),
                            run[field]);
    };
    return fits_pattern(words, join(from(run, first_word), "\37") + "\37") && has("A", 2) && has("B", 3) &&
           has("C", 4) &&
           (!command.is_directory_known || real_path(command.directory).value_or("") == run[1]);
}

enum class Agreement { none, vague, exact };

// `vague`: only by way of a line that the reader says it cannot follow.
Agreement agreement(const Reading& reading, const std::vector<Run>& runs, bool succeeds, bool allows_vague) {
    const std::vector<Event>& events = reading.events;
    std::vector<std::set<std::size_t>> done(events.size());  // how many runs may have been by then
    done[0] = {0};
    for (bool has_changed = true; std::exchange(has_changed, false);) {
        for (std::size_t index = 1; index < events.size(); ++index) {
            const Event& event = events[index];
            const std::size_t before = done[index].size();
            std::set<std::size_t> counts;
            for (const std::size_t earlier : event.after) {
                counts.insert(done[earlier].begin(), done[earlier].end());
            }
            for (const std::size_t count : counts) {
                if (event.kind == Event::Kind::works || event.kind == Event::Kind::fails) {
                    if (count < runs.size() &&
                        (runs[count][0] == "0") == (event.kind == Event::Kind::works) &&
                        is_as_claimed(reading.commands[event.index], runs[count])) {
                        done[index].insert(count + 1);
                    }
                } else if (event.kind == Event::Kind::anything && allows_vague) {
                    return Agreement::vague;
                } else if (event.kind == Event::Kind::unjudged && allows_vague) {
                    done[index].insert({count, std::min(count + 1, runs.size())});
                } else if (event.kind == (succeeds ? Event::Kind::success : Event::Kind::failure) &&
                           count == runs.size()) {
                    return allows_vague ? Agreement::vague : Agreement::exact;
                } else if (event.kind != Event::Kind::anything && event.kind != Event::Kind::unjudged) {
                    done[index].insert(count);
                }
            }
            has_changed = has_changed || done[index].size() != before;
        }
    }
    return allows_vague ? Agreement::none : agreement(reading, runs, succeeds, true);
}

class Bench {
  public:
    Bench() {
        folder_.link("bin/python", "/bin/dash");
        folder_.write("top/work/one.txt", "a\nb c\n");
        folder_.write("top/work/two.txt", "");
        folder_.make_directory("top/work/d/e");
        folder_.link("top/work/link", "d/e");
        for (int number = 0; number < made_commands; ++number) {
            folder_.write(
                fmt::format("programs/{}.py", number),
                fmt::format("cd -P .; printf '%s\\037' {0} \"$PWD\" \"${{A-(unset)}}\" \"${{B-(unset)}}\" "
                            "\"${{C-(unset)}}\" \"$0\" \"$@\" >&7; printf '\\036' >&7; exit {0}\n",
                            number % 4 == 3 ? 1 : 0));
        }
    }

    Start start_of(unsigned seed) const {
        const Strings arguments[] = {
            {}, {"a"}, {"-a", "-b", "x y", "c"}, {"-cab7", "--", "b"}, {"", "2", "-z"}};
        Start start{.command = arguments[seed % 5], .directory = work_, .most_commands = 1000};
        start.command.insert(start.command.begin(), folder_ / fmt::format("{}.sh", seed % scripts_at_once));
        start.environment = Environment({{"PATH", folder_ / "bin:/usr/bin:/bin"},
                                         {"HOME", folder_ / "top"},
                                         {"W", work_},
                                         {"P", folder_ / "programs"},
                                         {"I", start.command[0] + ".in.sh"}});
        return start;
    }

    // For each script, its runs and then its status. One bash starts them all.
    std::vector<std::vector<Run>> run_really(unsigned first) const {
        std::string driver = "exec 7>&1 >/dev/null 2>&1\nulimit -t 3 -v 500000\n";
        for (unsigned seed = first; seed < first + scripts_at_once; ++seed) {
            const MadeScript made = make_script(seed);
            const Start start = start_of(seed);
            folder_.write(file_name(start.command[0]), made.text);
            folder_.write(file_name(start.environment.get("I")), made.included);
            const Strings values{"", "a", "'a b'"};
            driver += fmt::format("I={} U1={} U2={} U3={} SLURM_JOB_ID=41 SLURM_ARRAY_TASK_ID={} bash",
                                  start.environment.get("I"), values[seed % 3], values[seed / 3 % 3],
                                  seed % 2 == 0 ? "d" : "none", seed % 4);
            for (const std::string& word : start.command) {
                driver += " " + shell_quote(word);
            }
            driver +=
                " </dev/null\nprintf '%s\\037\\036\\035' $? >&7\n[[ -e new || -e new.sh ]] && rm -rf new "
                "new.sh\n";
        }
        const auto outcome =
            run_process({{"/bin/bash", folder_.write("driver", driver)}, start_of(0).environment, work_},
                        Deadline::in(std::chrono::minutes(10)));
        REQUIRE(outcome);
        std::vector<std::vector<Run>> all;
        for (const std::string& script : split(outcome->output, '\35')) {
            std::vector<Run>& runs = all.emplace_back();
            for (const std::string& run : split(script, '\36')) {
                runs.push_back(split(run.substr(0, run.size() - 1), '\37', Empty::keep));
            }
        }
        REQUIRE(all.size() == scripts_at_once);
        return all;
    }

  private:
    test::TempDir folder_;
    std::string work_ = folder_ / "top/work";
};

unsigned setting(const char* name, long otherwise) {
    return static_cast<unsigned>(parse_integer(Environment::of_this_process().get(name)).value_or(otherwise));
}

TEST_CASE("wherever the reader claims a command, real bash agrees", "[against-bash]") {
    const unsigned first = setting("TORCH_ENV_FIRST_SCRIPT", 0) / scripts_at_once * scripts_at_once;
    const unsigned count = setting("TORCH_ENV_MADE_SCRIPTS", 300);
    const Bench bench;
    std::size_t exact = 0;
    std::size_t words = 0;
    std::size_t unknown = 0;
    std::vector<std::vector<Run>> truth;
    for (unsigned seed = first; seed < first + count; ++seed) {
        if (seed % scripts_at_once == 0) {
            truth = bench.run_really(seed);
        }
        std::vector<Run> runs = truth[seed % scripts_at_once];
        const std::string status = runs.back()[0];
        runs.pop_back();
        const MadeScript made = make_script(seed);
        if (status == killed) {
            FAIL_CHECK("bash never ends on seed " << seed << ":\n" << made.text << made.included);
            continue;
        }
        Start start = bench.start_of(seed);
        start.text = made.text;
        const Reading reading = follow(start, {});
        const Agreement found = agreement(reading, runs, status == "0", false);
        exact += found == Agreement::exact ? 1 : 0;
        std::string report = fmt::format("seed {}: {}\n{}-- $I:\n{}-- bash ends with {}:\n", seed,
                                         join(start.command, "|"), made.text, made.included, status);
        for (const Run& run : runs) {
            report += join(run, "|") + "\n";
        }
        for (const Command& command : reading.commands) {
            words += command.words.size() - 2;
            unknown += command.unknown_words.size();
            const auto value = [&](const char* name) {
                return command.environment.find(name).value_or("(unset)");
            };
            report +=
                fmt::format("read: {}|{}|{}|{}|{}\n", command.is_directory_known ? command.directory : "?",
                            value("A"), value("B"), value("C"), join(from(command.words, 1), "|"));
        }
        if (found == Agreement::none) {
            std::cerr << replace_all(report, parent_path(start.command[0]), "");
            FAIL_CHECK("bash disagrees on the script above");
        }
    }
    // A reader that claimed nothing would agree with anything.
    WARN(fmt::format("{} of {} scripts were followed exactly; {} of {} arguments were unknown", exact, count,
                     unknown, words));
    CHECK(exact > count * 3 / 4);
    CHECK(unknown < words / 2);
}

}  // namespace
}  // namespace torch_env::batch
