// torch-env sbatch: the verdict before the queue, with no plugin, and then the real sbatch.
#include <linux/memfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "cli/exec_command.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "core/process.hpp"
#include "facts/store.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"
#include "slurm/plugstack.hpp"
#include "submission/before_queue.hpp"
#include "submission/without_facts.hpp"

namespace torch_env::cli {
namespace {

// As long as the plugin would wait, and a little more for a check that overruns it.
constexpr std::chrono::seconds time_to_judge{20};
constexpr unsigned seconds_to_give_up = 23;

// Leaves it for sbatch to read too: a pipe is replaced by a file in memory with the same bytes.
std::string script_on_input() {
    struct stat status {};
    fstat(STDIN_FILENO, &status);
    if (S_ISFIFO(status.st_mode)) {
        const Descriptor copy(static_cast<int>(syscall(SYS_memfd_create, "script", MFD_CLOEXEC)));
        if (!copy) {
            return "";
        }
        std::array<char, 16384> buffer;
        for (ssize_t count = 0; (count = read(STDIN_FILENO, buffer.data(), buffer.size())) != 0;) {
            if (count < 0 || !write_all(copy.get(), {buffer.data(), static_cast<std::size_t>(count)})) {
                throw std::system_error(errno, std::generic_category(), "cannot keep the script of the pipe");
            }
        }
        lseek(copy.get(), 0, SEEK_SET);
        dup2(copy.get(), STDIN_FILENO);
    } else if (!S_ISREG(status.st_mode)) {
        return "";
    }
    const off_t start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    const Result<std::string> text = read_descriptor(STDIN_FILENO, std::size_t{4} << 20U);
    lseek(STDIN_FILENO, start, SEEK_SET);
    return text.value_or("");
}

int leave_unchecked(const std::string& why) {
    print_report(own_line("not checked: " + why));
    return exit_code::may_run;
}

bool has_plugin(const std::string& sbatch, const Request& request) {
    const auto help = run_process({{sbatch, "--help"}, request.environment}, request.deadline);
    return !help || !help->succeeded() || contains(help->output, "--torch-env");
}

// Makes the request the one that the plugin will get. False if that cannot be seen from here.
bool adopt_plugin_options(const slurm::Options& options, Request& request) {
    const slurm::PluginLine line = slurm::line_of_plugin(request.environment, slurm::Installation::any);
    request.config = line.config();
    if (const std::string own = parent_path(line.plugin) + "/../../etc/torch-env/site.lua";
        request.config.empty()) {
        request.config = exists(own) ? own : "/etc/torch-env/site.lua";
    }
    request.default_mode = line.mode().value_or(Mode::enforce);
    Arguments given;
    for (const auto& [name, value] : options) {
        if (name.starts_with("torch-")) {
            given.values[name == "torch-check" ? "mode" : name.substr(name.find('-') + 1)] = value;
        }
    }
    return line.is_ours() && read_job_options(given, request, [](const std::string& name) { return name; });
}

int give_verdict(const Job& here, const Findings& findings) {
    Verdict verdict = decide(findings, here.policy());
    // No node may look again, so the user hears of every gap.
    for (NotChecked& gap : verdict.not_checked) {
        gap.expected = false;
    }
    report::Setting setting{.subject = "this job",
                            .home = here.request.environment.get("HOME"),
                            .help_desk = here.session->help_desk()};
    const bool is_refused = verdict.exit_code() == exit_code::refused;
    if (is_refused) {
        verdict.not_checked.clear();
    }
    if (!here.request.profile) {
        setting.skip_option.clear();
    }
    print_report(report::job_report(verdict, setting) +
                 (is_refused && !here.request.profile ? "To submit it anyway, use sbatch itself.\n" : ""));
    return is_refused ? exit_code::refused : exit_code::may_run;
}

int judge_submission(const std::string& sbatch, const slurm::SbatchLine& line, const std::string& input,
                     Request request) {
    request.deadline = Deadline::in(time_to_judge);
    request.command = line.command;
    // Here "input" is the script on standard input, and not sbatch's --input.
    slurm::Options options = line.options;
    options["input"] = input;
    const std::optional<BatchScript> script = submission::script_given(request, options);
    if (!script) {
        // sbatch itself says what is wrong with a file that is missing or has no #! line.
        return leave_unchecked("sbatch is given no script that can be read here");
    }
    slurm::add_other_options(options, request.environment, script->text);
    options["client"] = "sbatch";
    const auto ours = options.lower_bound("torch-");
    const bool is_for_plugin = ours != options.end() && ours->first.starts_with("torch-");
    if (is_for_plugin && !has_plugin(sbatch, request)) {
        print_report(own_line(fmt::format(
            "this sbatch has no plugin, and so no --{}. Leave it out, and in the script start the program "
            "with `torch-env run --env {} -- python ...`",
            ours->first, options.contains("torch-env") ? shell_quote(options.at("torch-env")) : "NAME")));
        return exit_code::may_run;
    }
    if (is_for_plugin && !adopt_plugin_options(options, request)) {
        return exit_code::may_run;
    }
    if (const std::string foreign = slurm::foreign_option(options); !foreign.empty()) {
        return leave_unchecked(foreign + " may change what the job runs");
    }
    request.task = {.partition = split(slurm::option_of(options, "partition"), ',', Empty::keep).front()};
    request.task.step = slurm::Step::batch;
    Session session(request);
    if (!session.site) {
        return request.profile ? exit_code::may_run : leave_unchecked(session.site.error().message);
    }
    const submission::Submitted submitted = submission::read_submission(request, options);
    const Job here(session, session.here, std::move(request));
    const bool has_facts = !facts::Store(session.site->node_facts).entries().empty();
    // The plugin is about to say the same.
    const auto& profile = here.request.profile;
    if (here.policy().mode == Mode::off ||
        (profile && (has_facts || (!here.request.is_auto() && !here.find_profile(*profile))))) {
        return exit_code::may_run;
    }
    return give_verdict(here, has_facts ? submission::evaluate_before_queue(here, submitted)
                                        : submission::evaluate_without_facts(here, submitted));
}

// In a child, so that no failure of ours holds the job back, and sbatch gets this process as it came.
bool is_refused_by_child(const std::function<int()>& judge) {
    const auto inherited = std::signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        std::signal(SIGALRM, SIG_DFL);
        alarm(seconds_to_give_up);
        try {
            _exit(judge());
        } catch (const std::exception& error) {
            _exit(leave_unchecked(error.what()));
        }
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        leave_unchecked(system_failure("the check", errno).value().message);
    } else if (WIFSIGNALED(status)) {
        const ProcessOutcome outcome{.signal = WTERMSIG(status), .timed_out = WTERMSIG(status) == SIGALRM};
        leave_unchecked("the check " + outcome.ending());
    }
    std::signal(SIGCHLD, inherited);
    return WIFEXITED(status) && WEXITSTATUS(status) == exit_code::refused;
}

int submit(const Arguments& arguments, Request request) {
    request.command.insert(request.command.begin(), "sbatch");
    const slurm::SbatchLine line = slurm::read_sbatch_line(arguments.words);
    const auto sbatch = find_program("sbatch", request.environment, request.directory);
    const auto has = [&line](const char* name) { return line.options.contains(name); };
    if (sbatch && !has("help") && !has("usage") && !has("version")) {
        std::string input;
        if (line.command.empty() && !has("wrap") && slurm::foreign_option(line.options).empty()) {
            input = script_on_input();
        }
        if (is_refused_by_child([&] { return judge_submission(*sbatch, line, input, request); })) {
            return exit_code::refused;
        }
    }
    return exec_command(request, request.environment);
}

}  // namespace

Subcommand sbatch_command() {
    return {"sbatch",
            "Check a job script, and submit it with the real sbatch",
            {},
            "ARGUMENTS",
            with_request(submit)};
}

}  // namespace torch_env::cli
