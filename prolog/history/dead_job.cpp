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

bool is_own_file(const std::string& file) {
    struct stat status {};
    return stat(file.c_str(), &status) == 0 && status.st_uid == getuid();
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

void add_request(DeadJob& job, Submission submission, const std::optional<Environment>& stored) {
    Request& request = job.request;
    request.environment = stored.value_or(request.environment);
    if (!stored) {
        job.caveats.emplace_back("the variables are this shell's");
        if (!job.output.prefix.empty() && exists(job.output.prefix + "/bin/python")) {
            request.environment.prepend("PATH", job.output.prefix + "/bin");
        }
    }
    if (!submission.script && submission.command.empty() &&
        is_plain_file(join_path(request.directory, job.output.script))) {
        submission.command = {find_program("python", request.environment, "/") ? "python" : "python3",
                              job.output.script};
        job.caveats.emplace_back("the command was taken from the traceback");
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

// The job that wrote the file, if Slurm still knows it.
std::optional<std::string> writer_of(const std::string& file, const slurm::Controller& controller) {
    const std::string told = read_output({file}).job;
    const std::string name = is_job_name(told) ? told : job_in_name(file);
    const auto records = is_job_name(name) ? slurm::find_jobs(controller, name) : failure(Error{});
    const auto is_that_file = [&file](const std::string& own) {
        return real_path(own).value_or("") == real_path(file).value_or(file);
    };
    for (const slurm::JobRecord& record : records.value_or(std::vector<slurm::JobRecord>{})) {
        if (Strings unused;
            (record.id == name || record.name == name) &&
            std::ranges::any_of(output_files(record, submission_of(record, controller, unused)),
                                is_that_file)) {
            return record.name;
        }
    }
    return std::nullopt;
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
        if (const std::string job = exists(file) ? word : word.substr(0, word.find('.'));
            is_job_name(job) && !name) {
            name = job;
        } else if (is_plain_file(file) && read_file(file, 4).value_or("").starts_with("\x7f"
                                                                                      "ELF")) {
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
        job.request.directory = parent_path(files.front());
        if (job.output.files.empty()) {
            return failure(ErrorKind::denied, "{} cannot be read", files.front());
        }
        // Judging starts the Python that the output names.
        if (std::ranges::all_of(files, is_own_file)) {
            add_request(job, {}, std::nullopt);
        }
        return job;
    }

    const auto tasks = slurm::find_jobs(controller, *name);
    if (!tasks) {
        return failure(ErrorKind::missing,
                       "Slurm does not know job {} ({}). Name its output file in its place", *name,
                       tasks.error().message);
    }
    pick_task(*tasks, job);
    const slurm::JobRecord& record = job.record;
    if (record.uid != static_cast<long>(getuid())) {
        return failure(ErrorKind::denied, "job {} is {}'s, and only that user can have it judged", *name,
                       record.user);
    }
    job.request.directory = record.directory;
    Submission submission = submission_of(record, controller, job.caveats);
    job.output = read_output(files.empty() ? output_files(record, submission) : files);
    add_request(job, std::move(submission), slurm::stored_environment(controller, record));
    return job;
}

}  // namespace torch_env::history
