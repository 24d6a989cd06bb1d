#include "history/dead_job.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/files.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"

namespace torch_env::history {
namespace {

bool is_job_name(const std::string& word) {
    const Strings parts = split(word, '_', Empty::keep);
    return parts.size() <= 2 && std::ranges::all_of(parts, [](const std::string& part) {
               return parse_integer(part).value_or(-1) >= 0;
           });
}

// 17 for slurm-17.out, and 16_1 for train_16_1.log.
std::string job_in_name(const std::string& file) {
    const std::string name = file_name(file);
    const std::size_t last = name.find_last_of("0123456789");
    const std::size_t before = last == std::string::npos ? last : name.find_last_not_of("0123456789_", last);
    const Strings numbers =
        last == std::string::npos ? Strings{} : split(name.substr(before + 1, last - before), '_');
    return numbers.size() <= 2 ? join(numbers, "_") : numbers.back();
}

bool belongs_to(const std::string& file, uid_t user) {
    struct stat status {};
    return stat(file.c_str(), &status) == 0 && status.st_uid == user;
}

// The job's owner, if that is not our user. A record cannot tell: a job's name comes before its owner there,
// and may have any text and line breaks. These answers have nothing that a user wrote.
std::optional<std::string> other_owner(const slurm::Controller& controller, const std::string& name) {
    const Strings lines = split(
        controller.ask({"squeue", "--all", "--noheader", "--states=all", "--format=%U|%u", "--jobs=" + name})
                .value_or("") +
            controller
                .ask({"sacct", "--allusers", "--allocations", "--noheader", "--parsable2",
                      "--format=UID,User", "--jobs=" + name})
                .value_or(""),
        '\n');
    if (lines.empty()) {
        return "an unknown user";
    }
    // For some seconds, sacct may have the right name with the number 0.
    const Strings first = split(lines.front(), '|', Empty::keep);
    const bool is_ours =
        first.front() == std::to_string(getuid()) && (getuid() != 0 || first.back() == "root");
    for (const std::string& line : lines) {
        if (const std::string user = split(line, '|', Empty::keep).back(); !is_ours || user != first.back()) {
            return user;
        }
    }
    return std::nullopt;
}

// The folder of the Python that the traceback names. Judging starts it, so it is taken only from the output
// of the user's own job, and only from folders that are theirs or root's. Root takes none.
std::string python_folder_of(const Output& output) {
    const std::string prefix = output.prefix.starts_with('/') ? real_path(output.prefix).value_or("") : "";
    const auto is_own = [](const std::string& path) { return belongs_to(path, getuid()); };
    const auto is_safe = [&](const std::string& path) { return is_own(path) || belongs_to(path, 0); };
    const bool may_start =
        getuid() != 0 && !prefix.empty() && std::ranges::all_of(output.files, is_own) &&
        std::ranges::all_of(Strings{prefix, prefix + "/bin", prefix + "/bin/python"}, is_safe);
    return may_start ? real_path(prefix + "/bin").value_or("") : "";
}

struct Submission {
    slurm::Options options;
    Strings command;
    std::optional<std::string> script;
};

Submission submission_of(const slurm::JobRecord& record, const slurm::Controller& controller,
                         Strings& caveats) {
    Strings words = split(record.submit_line, ' ');
    const std::string client = words.empty() ? "" : file_name(words.front());
    const slurm::SbatchLine line = words.empty() ? slurm::SbatchLine{{}, split(record.command, ' ')}
                                                 : slurm::read_sbatch_line({words.begin() + 1, words.end()});
    Submission job{line.options, line.options.contains("wrap") ? Strings{} : line.command,
                   slurm::stored_script(controller, record)};
    if (!job.script && client == "sbatch" && !job.command.empty()) {
        const Result<std::string> text = read_file(join_path(record.directory, job.command.front()));
        if (text && text->starts_with("#!")) {
            job.script = *text;
            caveats.push_back("its script was read as it is now");
        }
    }
    job.options.merge(slurm::script_options(job.script.value_or("")));
    // Slurm has done what these ask.
    for (const char* name : {"wrap", "chdir", "dependency", "begin", "hold"}) {
        job.options.erase(name);
    }
    for (const auto& [option, file] : {std::pair("output", record.output), {"error", record.errors}}) {
        if (!file.empty()) {
            job.options.emplace(option, file);
        }
    }
    job.options["partition"] = record.partition;
    job.options["client"] = job.script ? "sbatch" : "srun";
    if (!job.script && client != "srun") {
        job.command.clear();
    }
    return job;
}

Strings output_files(const slurm::JobRecord& record, const Submission& job) {
    const auto file = [&](const std::string& known, const char* option, const std::string& usual) {
        const std::string pattern = !known.empty()                 ? known
                                    : job.options.contains(option) ? job.options.at(option)
                                                                   : usual;
        return pattern.empty() ? pattern : slurm::output_file(record, pattern);
    };
    const std::string usual = contains(record.name, "_") ? "slurm-%A_%a.out" : "slurm-%j.out";
    return {file(record.output, "output", usual), file(record.errors, "error", "")};
}

// Anyone may have written the output, so the script that it names is only read, by this shell's Python and
// from this shell's folder. No package is imported for it.
Strings command_of_traceback(DeadJob& job, const std::string& folder) {
    Request& request = job.request;
    const std::string script = join_path(folder, job.output.script);
    const auto named = find_program("python", request.environment, "/");
    const std::string python = named.value_or(find_program("python3", request.environment, "/").value_or(""));
    if (!is_plain_file(script)) {
        return {};
    }
    if (const std::string& prefix = job.output.prefix;
        exists(prefix + "/bin/python") && !prefix.empty() &&
        real_path(prefix + "/bin").value_or("") != real_path(parent_path(python)).value_or("")) {
        job.caveats.push_back(
            fmt::format("its traceback names {}, which is judged only if it is active", prefix));
        return {};
    }
    job.caveats.emplace_back("the script was taken from the traceback, and only read");
    request.confirm = false;
    return {named ? "python" : "python3", script};
}

// `folder` is where the job ran.
void add_request(DeadJob& job, Submission submission, const std::string& folder) {
    Request& request = job.request;
    if (!submission.script && submission.command.empty()) {
        submission.command = command_of_traceback(job, folder);
    }
    slurm::Options& options = submission.options;
    if (submission.script) {
        slurm::add_other_options(options, request.environment, *submission.script);
        options["input"] = *submission.script;
    }
    if (const std::string profile = slurm::option_of(options, "torch-env");
        !profile.empty() && to_lower(profile) != "none") {
        request.profile = profile;
    }
    request.mode = Mode::enforce;
    request.distributed = options.contains("torch-dist");
    request.task = {.step = submission.script ? slurm::Step::batch : slurm::Step::srun,
                    .partition = job.record.partition};
    request.command = submission.script ? Strings{} : submission.command;
    job.submitted = submission::read_submission(request, options);
    if (job.submitted.script && !submission.command.empty()) {
        job.submitted.script->command = submission.command;
        request.command = submission::script_command(*job.submitted.script);
    }
}

bool is_output_of(const std::string& file, const slurm::JobRecord& record, const Submission& job) {
    return std::ranges::any_of(output_files(record, job), [&file](const std::string& own) {
        return real_path(own).value_or("") == real_path(file).value_or(file);
    });
}

// The job of the user's own that wrote the file, if Slurm still knows it.
std::optional<std::string> writer_of(const std::string& file, const slurm::Controller& controller) {
    const std::string told = read_output({file}).job;
    const std::string name = is_job_name(told) ? told : job_in_name(file);
    if (!is_job_name(name) || other_owner(controller, name)) {
        return std::nullopt;
    }
    for (const slurm::JobRecord& record :
         slurm::find_jobs(controller, name).value_or(std::vector<slurm::JobRecord>{})) {
        if (Strings unused; (record.id == name || record.name == name) &&
                            is_output_of(file, record, submission_of(record, controller, unused))) {
            return record.name;
        }
    }
    return std::nullopt;
}

// For a job of the user's own. `files` take the place of its output.
void add_from_slurm(DeadJob& job, const Strings& files, const slurm::Controller& controller) {
    const slurm::JobRecord& record = job.record;
    Request& request = job.request;
    Submission submission = submission_of(record, controller, job.caveats);
    job.output = read_output(files.empty() ? output_files(record, submission) : files);
    const std::optional<Environment> stored = slurm::stored_environment(controller, record);
    job.discreet = report::Discreet({request.environment, stored.value_or(Environment())},
                                    join({record.submit_line, record.command, submission.script.value_or(""),
                                          plain_text(join_path(record.directory, ".env"), 1U << 16U)},
                                         "\n"));
    request.directory = record.directory;
    request.environment = stored.value_or(request.environment);
    if (!stored) {
        job.caveats.emplace_back("the variables are this shell's");
        const auto is_its = [&](const std::string& file) { return is_output_of(file, record, submission); };
        if (const std::string folder = python_folder_of(job.output);
            !folder.empty() && std::ranges::all_of(files, is_its)) {
            request.environment.prepend("PATH", folder);
        }
    }
    add_request(job, std::move(submission), record.directory);
}

// Of an array, the first that failed.
void pick_task(const std::vector<slurm::JobRecord>& tasks, DeadJob& job) {
    job.record = tasks.back();
    for (const slurm::JobRecord& task : tasks) {
        if (!is_one_of(task.state, "COMPLETED PENDING RUNNING")) {
            job.record = job.failed_too.empty() ? task : job.record;
            job.failed_too.push_back(task.name);
        }
    }
    std::erase(job.failed_too, job.record.name);
}

}  // namespace

Result<DeadJob> recall_job(const Strings& words, Request request) {
    std::optional<std::string> name;
    Strings files;
    for (const std::string& word : words) {
        const std::string file = join_path(request.directory, word);
        // 17.0 and 17.batch are its steps, as sacct names them.
        const std::string job = exists(file) ? word : word.substr(0, word.find('.'));
        if (is_job_name(job) && !name) {
            name = job;
        } else if (is_job_name(job) && !exists(file)) {
            return failure(ErrorKind::invalid, "why takes one job at a time");
        } else if (is_plain_file(file) && read_file(file, 4).value_or("") == "\177ELF") {
            return failure(ErrorKind::invalid, "{} is a program, and not a job's output", word);
        } else if (is_plain_file(file)) {
            files.push_back(file);
        } else {
            return failure(ErrorKind::missing, "'{}' is neither a job's number nor a file", word);
        }
    }
    const slurm::Controller controller(request.environment,
                                       request.deadline.capped(std::chrono::seconds(30)));
    name = name ? name : writer_of(files.front(), controller);
    DeadJob job{.request = std::move(request)};
    job.request.command.clear();
    if (!name) {
        job.output = read_output(files);
        if (job.output.files.empty()) {
            return failure(ErrorKind::denied, "{} cannot be read", files.front());
        }
        job.discreet = report::Discreet(std::vector{job.request.environment});
        job.caveats.emplace_back("the variables are this shell's");
        add_request(job, {}, parent_path(files.front()));
        return job;
    }

    const auto tasks = slurm::find_jobs(controller, *name);
    if (!tasks) {
        return failure(ErrorKind::missing,
                       "Slurm does not know job {} ({}). Name its output file in its place", *name,
                       tasks.error().message);
    }
    if (const auto owner = other_owner(controller, *name)) {
        return failure(
            ErrorKind::denied,
            "job {} is {}'s, and only that user can have it judged. You can name its output file alone",
            *name, *owner);
    }
    pick_task(*tasks, job);
    add_from_slurm(job, files, controller);
    return job;
}

}  // namespace torch_env::history
