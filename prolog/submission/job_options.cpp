#include "submission/job_options.hpp"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "core/files.hpp"
#include "job/nearest_path.hpp"
#include "program/pasting.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"
#include "slurm/controller.hpp"

namespace torch_env::submission {
namespace {

const Check batch_output({
    .id = "batch.output",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
The folder of the file for `--output` or `--error` does not exist, or that name is itself a folder. Slurm opens both before the script's first line, so the job dies and leaves no log, and a `mkdir` in the script comes too late.

Make the folder before you submit. Slurm 23.02 and later make it themselves, and there the job is warned only if you may not write to the folder above. It is also only a warning where that folder is not yours, or the missing one is named after the job, since the site's prolog may make it.)",
});

const Check batch_chdir({
    .id = "batch.chdir",
    .needs = Needs::command,
    .is_before_python = true,
    .explained_by =
        [](const Finding& own, const Finding& other) {
            return other.id == batch_output && other.cause.file == own.cause.file;
        },
    .text = R"(
The folder of `--chdir` does not exist. Slurm then starts the job in `/tmp`, where relative paths lead nowhere.

Correct the path. A `#SBATCH` line is not read by a shell, so `~` and `$HOME` in it stand for themselves.)",
});

const Check batch_late_option({
    .id = "batch.late-option",
    .needs = Needs::command,
    .is_before_python = true,
    .text = R"(
A `#SBATCH` line comes after the script's first command. `sbatch` stops reading there, so the job gets the defaults in its place: perhaps no GPU, or a short time limit.

Move the line above the first command; `set -e` and assignments count as commands. To keep it and not use it, write `##SBATCH`.)",
});

// Up to the first part that Slurm fills in.
std::string fixed_folder_of(const std::string& file) {
    return parent_path(file.substr(0, file.find('%')) + 'x');
}

// The job's name and the user's are known already.
std::string with_names(const std::string& file, const Job& here, const Submitted& submitted) {
    const slurm::Options& options = submitted.options;
    const bool is_file = submitted.script && is_plain_file(submitted.script->command.front());
    const std::string job = options.contains("job-name") ? options.at("job-name")
                            : is_file                    ? file_name(submitted.script->command.front())
                                                         : "%x";
    const passwd* const account = getpwuid(getuid());  // NOLINT(concurrency-mt-unsafe)
    const std::string user = account != nullptr && !options.contains("uid") ? account->pw_name : "%u";
    return join_path(here.request.directory,
                     contains(file, "%%") ? file : replace_all(replace_all(file, "%u", user), "%x", job));
}

bool is_owned(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_uid == getuid();
}

// No, where that cannot be learned.
bool slurm_makes_no_folders(const Request& request) {
    const auto settings = slurm::Controller(request.environment, request.deadline.share(0.25)).settings();
    const auto version = Version::parse(settings ? slurm::option_of(*settings, "SLURM_VERSION") : "");
    return version && *version < Version{{23, 2}};
}

void offer_nearest(const std::string& folder, Finding& finding) {
    if (const auto nearest = nearest_path(folder); nearest && is_directory(*nearest)) {
        finding.evidence.push_back({"nearest", *nearest});
    }
    if (contains(folder, "/~") || contains(folder, "/$")) {
        finding.fixes = {{"/FULL/PATH", false, "sbatch expands neither ~ nor variables in its options"}};
    }
}

// A tool can make a folder that is named after the job once sbatch has told it the number. submitit does,
// and so may whoever holds a job back.
bool submitter_may_make_folder(const Submitted& submitted) {
    return submitted.options.contains("hold") ||
           (submitted.script && contains(submitted.script->text, "submitit.core._submit"));
}

// --output=FOLDER/%j.out
std::string option_for_log_in(const std::string& folder, const std::string& option) {
    return fmt::format("--{}={}", option, program::path_word(join_path(folder, "%j." + option.substr(0, 3))));
}

Finding log_that_is_a_folder(const std::string& option, const std::string& folder) {
    Finding finding{
        batch_output,
        Basis::proof,
        fmt::format("--{} names a folder and not a file, so the job would die with no log", option),
        {{"folder", folder}},
        {{option_for_log_in(folder, option)}}};
    finding.cause.file = folder;
    return finding;
}

std::optional<Finding> fault_of_log(const Job& here, const Submitted& submitted, const std::string& option,
                                    const std::string& name) {
    const Request& request = here.request;
    const std::string file = with_names(name, here, submitted);
    if (!name.empty() && !contains(name, "\\") && is_directory(file)) {
        return log_that_is_a_folder(option, file);
    }
    const std::string fixed = fixed_folder_of(file);
    const std::string folder = parent_path(file);
    const bool is_named_after_job = contains(folder, "%j") || contains(folder, "%A");
    if (contains(name, "\\") ||
        (exists(fixed) && (!is_named_after_job || submitter_may_make_folder(submitted)))) {
        return std::nullopt;
    }
    const std::string above = existing_part(fixed);
    const bool may_write = access(above.c_str(), W_OK) == 0;
    if (may_write && !slurm_makes_no_folders(request)) {
        return std::nullopt;
    }
    Finding finding{
        batch_output,
        Basis::proof,
        fmt::format("the folder for the job's {} does not exist, so the job would die with no log",
                    option == "output" ? "output" : "errors"),
        {{"folder", folder}},
        {{"mkdir -p " + program::path_word(fixed), false, "before you submit"}}};
    finding.cause.file = fixed;
    if (is_named_after_job) {
        finding.fixes = {{option_for_log_in(fixed, option), false, "Slurm makes no folder for the job"}};
    }
    offer_nearest(fixed, finding);
    const std::string first_missing = join_path(above, split(fixed.substr(above.size()) + "/.", '/').front());
    if (read_link(first_missing)) {
        finding.cast_doubt("a link on the way may lead somewhere on the nodes");
    } else if (is_named_after_job || !is_owned(above)) {
        finding.cast_doubt("the site may make it when the job starts");
    }
    return finding;
}

Finding missing_directory(const std::string& folder) {
    Finding finding{batch_chdir,
                    Basis::suspicion,
                    "the folder of --chdir does not exist, so the job would start in /tmp",
                    {{"folder", folder}},
                    {{"--chdir=FOLDER", false, "one that exists"}}};
    finding.cause.file = folder;
    if (const auto nearest = nearest_path(folder); nearest && is_directory(*nearest)) {
        finding.fixes = {{"--chdir=" + shell_quote(*nearest), false, "the nearest name"}};
    }
    return finding;
}

Findings late_options(const Submitted& submitted) {
    const std::string& text = submitted.script->text;
    const slurm::Options early = slurm::script_options(text);
    std::size_t first_command = 0;
    Strings lost;
    std::size_t first_lost = 0;
    // A script that writes another has that one's lines in a here-document or in quotes.
    for (std::size_t index = 0, start = 0; start < text.size(); ++index) {
        const std::string_view whole = std::string_view(text).substr(start, text.find('\n', start) - start);
        const std::string_view line = trim(whole);
        start += whole.size() + 1;
        if (!line.empty() && !line.starts_with('#')) {
            first_command = first_command == 0 ? index + 1 : first_command;
            if (contains(line, "<<") || contains(line, "#!/") || std::ranges::count(line, '"') % 2 == 1) {
                break;
            }
        }
        for (const auto& option : first_command == 0 || !whole.starts_with('#')
                                      ? slurm::Options{}
                                      : slurm::script_options(whole)) {
            if (!early.contains(option.first) && !submitted.options.contains(option.first)) {
                first_lost = lost.empty() ? index + 1 : first_lost;
                lost.push_back("--" + option.first);
            }
        }
    }
    if (lost.empty()) {
        return {};
    }
    return {{{batch_late_option,
              Basis::suspicion,
              fmt::format("sbatch ignores the #SBATCH lines from line {} on", first_lost),
              {{"lost", join(lost, " ")}, {"first_command", fmt::format("line {}", first_command)}},
              {{"#SBATCH ...", false, fmt::format("move them above line {}", first_command)}}}}};
}

}  // namespace

Findings check_job_options(const Job& here, const Submitted& submitted) {
    const slurm::Options& options = submitted.options;
    Findings findings = submitted.script ? late_options(submitted) : Findings{};
    if (submitted.script || slurm::option_of(options, "client") == "sbatch") {
        const std::string output = options.contains("output") ? options.at("output") : "slurm-%j.out";
        auto finding =
            to_lower(output) == "none" ? std::nullopt : fault_of_log(here, submitted, "output", output);
        if (const std::string error = slurm::option_of(options, "error");
            !finding && !error.empty() && to_lower(error) != "none") {
            finding = fault_of_log(here, submitted, "error", error);
        }
        if (finding && finding->cause.file == here.request.directory && !exists(here.request.directory)) {
            finding->summary = "the folder of --chdir does not exist, so the job would die with no log";
            finding->fixes = missing_directory(here.request.directory).fixes;
        }
        findings.add(finding ? Findings{{*finding}} : Findings{});
    }
    if (options.contains("chdir") && !exists(here.request.directory)) {
        findings.add(missing_directory(here.request.directory));
    }
    drop_explained(findings);
    return findings;
}

Findings as_far_as_shared(Findings findings, const std::function<bool(const std::string&)>& is_shared) {
    for (Finding& finding : std::exchange(findings.found, {})) {
        const bool holds = finding.cause.file.empty() || is_shared(finding.cause.file);
        if (holds || finding.is_grave()) {
            findings.add(std::move(finding));
            if (!holds) {
                findings.found.back().cast_doubt("the nodes may have that folder");
            }
        }
    }
    return findings;
}

}  // namespace torch_env::submission
