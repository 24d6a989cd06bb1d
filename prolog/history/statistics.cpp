#include "history/statistics.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/printable.hpp"
#include "core/table.hpp"

namespace torch_env::history {
namespace {

constexpr std::size_t jobs_a_request = 2000;
constexpr double hour = 3600;

struct Counts {
    std::size_t refused = 0;
    std::size_t would_refuse = 0;
    std::size_t warned = 0;
};

Json counts_json(const Counts& counts) {
    return {{"refused", counts.refused}, {"would_refuse", counts.would_refuse}, {"warned", counts.warned}};
}

Json count_jobs(const LoggedJobs& log) {
    Counts all;
    std::vector<Counts> by_id(log.ids.size());
    const auto count = [&](const LoggedJob& job) {
        std::size_t Counts::*const of_error = job.was_refused ? &Counts::refused : &Counts::would_refuse;
        if (!job.errors.empty() || !job.warnings.empty()) {
            ++(all.*(job.errors.empty() ? &Counts::warned : of_error));
        }
        for (const char16_t index : job.errors) {
            ++(by_id[index].*of_error);
        }
        for (const char16_t index : job.warnings) {
            by_id[index].warned += job.errors.find(index) == std::u16string::npos ? 1 : 0;
        }
    };
    std::ranges::for_each(log.never_queued, count);
    std::ranges::for_each(log.started, [&count](const auto& entry) { count(entry.second); });
    Json jobs = counts_json(all);
    jobs["seen"] = log.started.size() + log.never_queued.size();
    jobs["refused_before_queue"] = log.never_queued.size();
    Json causes = Json::object();
    for (std::size_t index = 0; index < by_id.size(); ++index) {
        if (const Counts& one = by_id[index]; one.refused + one.would_refuse + one.warned > 0) {
            causes[log.ids[index]] = counts_json(one);
        }
    }
    return {{"jobs", jobs}, {"causes", causes}};
}

struct Accounted {
    std::string name;
    std::string user;
    std::string state;
    bool a_step_failed = false;
    long waited = 0;
    long elapsed = 0;
    long devices = 0;

    // A script's last line may hide the death of its step.
    const char* outcome() const {
        if (state == "FAILED" || (state == "COMPLETED" && a_step_failed)) {
            return "failed";
        }
        return state == "COMPLETED" ? "ran_well" : state.empty() ? "unknown" : "unclear";
    }
};

// Of billing=4,cpu=4,gres/gpu:a100=2,gres/gpu=2.
long devices_in(const std::string& resources) {
    long count = 0;
    for (const std::string& entry : split(resources, ',')) {
        const Strings parts = split(entry, '=', Empty::keep);
        count += is_one_of(parts.front(), "gres/gpu gres/npu") ? parse_integer(parts.back()).value_or(0) : 0;
    }
    return count;
}

// By the keys of LoggedJobs, so that a number which Slurm has since given to another user is not mistaken.
using Accounts = std::map<std::uint64_t, Accounted>;

void add_rows(const std::string& sacct_output, Accounts& accounts) {
    constexpr std::size_t field_count = 9;
    auto job = accounts.end();
    for (const std::string& line : split(sacct_output, '\n')) {
        const Strings f = split(line, '|', Empty::keep);
        const auto number = [&f](std::size_t index) { return parse_integer(f[index]).value_or(0); };
        if (f.size() == field_count && !contains(f[0], ".")) {
            job = accounts.find(static_cast<std::uint64_t>(number(0)) << 32U |
                                static_cast<std::uint64_t>(number(2)));
            if (job != accounts.end()) {
                const long waited = number(5) > 0 ? std::max(number(6) - number(5), 0L) : 0;
                job->second = {f[1], f[3], f[4], false, waited, number(7), devices_in(f[8])};
            }
        } else if (f.size() == field_count && job != accounts.end() && f[4] == "FAILED") {
            job->second.a_step_failed = true;  // its steps follow a job
        }
    }
}

Result<void> ask_sacct(Accounts& accounts, const slurm::Controller& controller) {
    for (auto next = accounts.begin(); next != accounts.end();) {
        Strings numbers;
        for (; next != accounts.end() && numbers.size() < jobs_a_request; ++next) {
            numbers.push_back(std::to_string(LoggedJobs::number_of(next->first)));
        }
        const Result<std::string> output = controller.ask(
            {"sacct", "--allusers", "--noheader", "--parsable2", "--jobs=" + join(numbers, ","),
             "--format=JobIDRaw,JobID,UID,User,State,Eligible,Start,ElapsedRaw,AllocTRES"});
        if (!output) {
            return failure(output.error());
        }
        add_rows(*output, accounts);
    }
    return {};
}

Json follow_up(const LoggedJobs& log, const slurm::Controller& controller) {
    Accounts accounts;
    for (const auto& [key, job] : log.started) {
        if (!job.errors.empty() && !job.was_refused) {
            accounts[key];
        }
    }
    if (const Result<void> asked = ask_sacct(accounts, controller); !asked) {
        return {{"no_accounting", asked.error().message}, {"outcomes", nullptr}, {"ran_well", nullptr}};
    }
    struct Sum {
        std::size_t jobs = 0;
        long waited = 0;
        long device_seconds = 0;
    };
    std::map<std::string, Sum> sums{{"failed", {}}, {"ran_well", {}}, {"unclear", {}}, {"unknown", {}}};
    Json ran_well = Json::array();
    for (const auto& [key, account] : accounts) {
        const LoggedJob& job = log.started.at(key);
        Sum& sum = sums[account.outcome()];
        ++sum.jobs;
        sum.waited += job.known_before_queue ? account.waited : 0;
        sum.device_seconds += account.elapsed * account.devices;
        if (account.outcome() == std::string_view("ran_well")) {
            Strings causes;
            std::ranges::transform(job.errors, std::back_inserter(causes),
                                   [&log](char16_t index) { return log.ids[index]; });
            ran_well.push_back({{"job", account.name},
                                {"user", account.user},
                                {"seconds", account.elapsed},
                                {"errors", causes}});
        }
    }
    Json outcomes;
    for (const auto& [outcome, sum] : sums) {
        outcomes[outcome] = {{"jobs", sum.jobs},
                             {"queue_hours", static_cast<double>(sum.waited) / hour},
                             {"gpu_hours", static_cast<double>(sum.device_seconds) / hour}};
    }
    return {{"no_accounting", nullptr}, {"outcomes", outcomes}, {"ran_well", std::move(ran_well)}};
}

std::string outcomes_text(const Json& statistics) {
    const Json& outcomes = statistics.at("outcomes");
    const auto hours = [&outcomes](const char* outcome, const char* key) {
        return fmt::format("{:.1f}", outcomes.at(outcome).at(key).get<double>());
    };
    std::vector<Strings> rows{{"WOULD REFUSE, AND IT", "JOBS", "QUEUE HOURS", "GPU HOURS"}};
    for (const auto& [key, words] : {std::pair("failed", "failed"),
                                     {"ran_well", "ran well"},
                                     {"unclear", "was stopped, or runs still"},
                                     {"unknown", "is unknown to sacct"}}) {
        rows.push_back({words, dump_json(outcomes.at(key).at("jobs")), hours(key, "queue_hours"),
                        hours(key, "gpu_hours")});
    }
    std::string text = fmt::format(
        "\n{}\nRefusing those that failed would have saved {} hours in the queue and {} GPU hours.\n",
        format_table(rows), hours("failed", "queue_hours"), hours("failed", "gpu_hours"));
    rows = {{"JOB", "USER", "SECONDS", "WOULD REFUSE FOR"}};
    for (const Json& job : statistics.at("ran_well")) {
        rows.push_back({job.at("job"), job.at("user"), dump_json(job.at("seconds")),
                        printable(join(job.at("errors").get<Strings>(), " "))});
    }
    if (rows.size() > 1) {
        text += "\nThese ran well, so enforce would have been wrong to refuse them:\n" + format_table(rows) +
                "One that took mere seconds may be a script that went on after its Python had died.\n";
    }
    return text;
}

}  // namespace

Json statistics_of(const LoggedJobs& log, const slurm::Controller& controller) {
    Json statistics = {
        {"schema", 1},
        {"lines", {{"read", log.lines}, {"cut", log.cut_lines}, {"foreign", log.foreign_lines}}}};
    statistics.update(count_jobs(log));
    statistics.update(follow_up(log, controller));
    return statistics;
}

std::string statistics_text(const Json& statistics) {
    const auto figure = [&statistics](const char* table, const char* key) {
        return dump_json(statistics.at(table).at(key));
    };
    std::string text =
        fmt::format("jobs seen {}, refused {} ({} before the queue), would refuse {}, warned {}\n",
                    figure("jobs", "seen"), figure("jobs", "refused"), figure("jobs", "refused_before_queue"),
                    figure("jobs", "would_refuse"), figure("jobs", "warned"));
    std::multimap<std::pair<long, long>, Strings, std::greater<>> by_weight;
    for (const auto& [id, counts] : statistics.at("causes").items()) {
        by_weight.emplace(std::pair(counts.at("refused").get<long>() + counts.at("would_refuse").get<long>(),
                                    counts.at("warned").get<long>()),
                          Strings{printable(id), dump_json(counts.at("refused")),
                                  dump_json(counts.at("would_refuse")), dump_json(counts.at("warned"))});
    }
    std::vector<Strings> rows{{"CAUSE", "REFUSED", "WOULD REFUSE", "WARNED"}};
    std::ranges::transform(by_weight, std::back_inserter(rows),
                           [](const auto& entry) { return entry.second; });
    text += rows.size() > 1 ? '\n' + format_table(rows) : "";
    if (statistics.at("no_accounting").is_string()) {
        text += printable("What became of those that would be refused is not known: " +
                          statistics.at("no_accounting").get<std::string>())
                    .insert(0, "\n") +
                '\n';
    } else if (statistics.at("jobs").at("would_refuse") != 0) {
        text += outcomes_text(statistics);
    }
    return text +
           fmt::format("\nFrom {} lines; {} were cut short and {} not ours, and those were left out.\n",
                       figure("lines", "read"), figure("lines", "cut"), figure("lines", "foreign"));
}

}  // namespace torch_env::history
