#include "slurm/job_record.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::slurm {
namespace {

// These hold the user's text, and so run to the end of their line.
constexpr std::string_view whole_line_keys = "JobName Comment Command SubmitLine WorkDir StdOut StdErr";

void add_fields(std::string_view line, Options& fields) {
    for (line = trim(line); contains(line, "=");) {
        const std::string key(line.substr(0, line.find('=')));
        line.remove_prefix(key.size() + 1);
        const std::string_view value =
            is_one_of(key, whole_line_keys) ? line : line.substr(0, line.find(' '));
        fields.emplace(key, value == "(null)" ? "" : value);
        line = trim(line.substr(value.size()));
    }
}

JobRecord record_of(const Options& fields) {
    const auto field = [&fields](const char* key) { return option_of(fields, key); };
    return {.id = field("JobId"),
            .name = fields.contains("ArrayJobId") ? field("ArrayJobId") + '_' + field("ArrayTaskId")
                                                  : field("JobId"),
            .job_name = field("JobName"),
            .user = split(field("UserId"), '(', Empty::keep).front(),  // alice(1000)
            .state = field("JobState"),
            .exit_code = field("ExitCode"),
            .partition = field("Partition"),
            .nodes = field("NodeList"),
            .comment = field("Comment"),
            .directory = field("WorkDir"),
            .command = field("Command"),
            .submit_line = field("SubmitLine"),
            .output = field("StdOut"),
            .errors = field("StdErr"),
            .fields = fields};
}

Result<std::vector<JobRecord>> accounted_jobs(const Controller& controller, const std::string& name) {
    constexpr std::size_t field_count = 11;
    const std::string fields =
        "JobIDRaw,JobID,JobName,User,State,ExitCode,Partition,NodeList,Comment,WorkDir,SubmitLine";
    const Result<std::string> output =
        controller.ask({"sacct", "--allusers", "--allocations", "--noheader", "--parsable2",
                        "--delimiter=\x1f", "--jobs=" + name, "--format=" + fields});
    if (!output) {
        return failure(output.error());
    }
    std::vector<JobRecord> jobs;
    for (const std::string& line : split(*output, '\n')) {
        if (const Strings f = split(line, '\x1f', Empty::keep); f.size() == field_count) {
            jobs.push_back({.id = f[0],
                            .name = contains(f[1], "_") ? f[1] : f[0],
                            .job_name = f[2],
                            .user = f[3],
                            .state = f[4].substr(0, f[4].find(' ')),  // CANCELLED by 1000
                            .exit_code = f[5],
                            .partition = f[6],
                            .nodes = f[7],
                            .comment = f[8],
                            .directory = f[9],
                            .submit_line = f[10]});
        }
    }
    return jobs;
}

// sacct puts a title and a rule above it, and NONE for nothing.
std::optional<std::string> stored_text(const Controller& controller, const JobRecord& job,
                                       const char* option) {
    const std::string output = controller.ask({"sacct", option, "--jobs=" + job.name}).value_or("");
    const std::size_t rule = output.find("-----\n");
    const std::string text = rule == std::string::npos ? "" : output.substr(rule + 6);
    return trim(text).empty() || trim(text) == "NONE" ? std::nullopt : std::optional(text);
}

// Of `scontrol show job`. An array's own number brings all of its tasks.
std::vector<JobRecord> parse_job_records(std::string_view scontrol_output) {
    std::vector<Options> all;
    for (const std::string& line : split(scontrol_output, '\n')) {
        if (line.starts_with("JobId=")) {
            all.emplace_back();
        }
        if (!all.empty()) {
            add_fields(line, all.back());
        }
    }
    std::vector<JobRecord> jobs;
    std::ranges::transform(all, std::back_inserter(jobs), record_of);
    return jobs;
}

}  // namespace

Result<JobRecord> recent_job(const Controller& controller, const std::string& name) {
    return controller.ask({"scontrol", "show", "job", name}).and_then([&name](const std::string& output) {
        const std::vector<JobRecord> jobs = parse_job_records(output);
        const auto job = std::ranges::find_if(
            jobs, [&name](const JobRecord& one) { return one.id == name || one.name == name; });
        return job != jobs.end() ? Result<JobRecord>(*job)
                                 : failure(ErrorKind::missing, "scontrol shows no such job");
    });
}

Result<std::vector<JobRecord>> find_jobs(const Controller& controller, const std::string& name) {
    const auto recent = controller.ask({"scontrol", "show", "job", name}).map(parse_job_records);
    const auto accounted = accounted_jobs(controller, name);
    std::vector<JobRecord> jobs = recent.value_or(std::vector<JobRecord>{});
    for (const JobRecord& job : accounted.value_or(std::vector<JobRecord>{})) {
        if (const auto known = std::ranges::find(jobs, job.id, &JobRecord::id); known == jobs.end()) {
            jobs.push_back(job);
        } else if (known->submit_line.empty()) {
            known->submit_line = job.submit_line;
        }
    }
    std::erase_if(jobs, [&name](const JobRecord& job) {
        return job.id != name && job.name != name && !job.name.starts_with(name + '_');
    });
    if (jobs.empty()) {
        return failure(ErrorKind::missing, "{}; {}",
                       recent ? "scontrol shows no such job" : recent.error().message,
                       accounted ? "sacct shows you no such job" : accounted.error().message);
    }
    std::ranges::sort(jobs, {}, [](const JobRecord& job) { return std::pair(job.name.size(), job.name); });
    return jobs;
}

std::optional<std::string> stored_script(const Controller& controller, const JobRecord& job) {
    const Result<std::string> copy = controller.ask({"scontrol", "write", "batch_script", job.id, "-"});
    return copy && copy->starts_with("#!") ? std::optional(*copy)
                                           : stored_text(controller, job, "--batch-script");
}

std::optional<Environment> stored_environment(const Controller& controller, const JobRecord& job) {
    const auto text = stored_text(controller, job, "--env-vars");
    if (!text) {
        return std::nullopt;
    }
    // A value may have several lines, as a shell function's has.
    Strings entries;
    for (const std::string& line : split(*text, '\n')) {
        const std::size_t end_of_name = line.find_first_of("= \t");
        if (end_of_name != std::string::npos && line[end_of_name] == '=') {
            entries.push_back(line);
        } else if (!entries.empty()) {
            entries.back() += '\n' + line;
        }
    }
    return Environment::from_entries(entries);
}

std::string output_file(const JobRecord& job, std::string_view pattern) {
    const Strings array = split(job.name, '_', Empty::keep);
    const std::map<char, std::string> values{
        {'%', "%"},      {'A', array.front()}, {'a', array.size() > 1 ? array.back() : "4294967294"},
        {'J', job.id},   {'j', job.id},        {'N', first_host(job.nodes)},
        {'n', "0"},      {'s', "batch"},       {'t', "0"},
        {'u', job.user}, {'x', job.job_name}};
    constexpr long widest = 10;
    std::string file;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const std::size_t letter = pattern.find_first_not_of("0123456789", at + 1);
        if (pattern[at] != '%' || letter == std::string_view::npos || !values.contains(pattern[letter])) {
            file += pattern[at];
            continue;
        }
        const std::string& value = values.at(pattern[letter]);
        const long width = parse_integer(pattern.substr(at + 1, letter - at - 1)).value_or(0);
        file += parse_integer(value) ? fmt::format("{:0>{}}", value, std::min(width, widest)) : value;
        at = letter;
    }
    return join_path(job.directory, file);
}

}  // namespace torch_env::slurm
