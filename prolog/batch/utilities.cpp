// What programs other than Python and the shell may do to files. None can change the shell's variables.
#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

// They neither write nor do a job's work.
constexpr std::string_view reporters =
    ": true false echo printf pwd basename dirname realpath readlink seq mktemp date hostname whoami id yes "
    "groups uname ulimit umask unalias complete sync ls tree whereis printenv df du free nproc lscpu lsblk "
    "lspci lsmem uptime ps top ip ifconfig getent nslookup host dig ping ss netstat stat file ldd getconf "
    "locale nvidia-smi rocm-smi amd-smi npu-smi rocminfo xpu-smi ibstat ibv_devinfo numastat scontrol "
    "squeue sinfo sacct sstat seff scancel quota tput dircolors lsb_release expr bc tr jobs kill pkill "
    "disown dirs times logger mail mailx sendmail clear uuidgen tty sleep wait deactivate dcgmi gpustat "
    "nvtop lsof who w logname hostnamectl arch vmstat iostat mpstat lsmod modinfo dmesg clinfo ompi_info "
    "sshare sprio sreport jobstats my-job-stats jobinfo myquota nvidia-cuda-mps-control";
// Their status is an answer.
constexpr std::string_view askers = "grep egrep fgrep diff cmp pgrep ping expr kill pkill wait curl wget";
// They work on data, and write no file but by the options that `writes_by_option` knows.
constexpr std::string_view filters =
    "cat zcat head tail wc grep egrep fgrep cut sort uniq awk gawk sed shuf comm paste diff cmp pgrep jq "
    "column nl tac rev md5sum sha1sum sha256sum find";
constexpr std::string_view writers =
    "cp mv ln rsync scp tar unzip rm rmdir unlink mkdir touch tee chmod chgrp chown git patch";
constexpr std::string_view packers = "curl wget gzip gunzip pigz bzip2 bunzip2 xz unxz zstd zip";
constexpr std::string_view installers =
    "pip pip3 pipx uv uvx pixi conda mamba micromamba poetry pipenv pdm hatch virtualenv easy_install spack "
    "eb make gmake just cmake ninja meson bazel apt apt-get yum dnf svn hg pyenv";

bool is_option(const Value& word) {
    return word.raw().size() > 1 && word.raw()[0] == '-';
}

bool has_option(const Values& words, char letter, std::string_view name) {
    return std::ranges::any_of(words, [&](const Value& word) {
        const std::string& raw = word.raw();
        return raw.starts_with("--") ? raw.starts_with(name)
                                     : is_option(word) && raw.find(letter) != std::string::npos;
    });
}

// Of `-C FOLDER`, `-xC FOLDER`, `-CFOLDER`, `--directory FOLDER` or `--directory=FOLDER`.
Values option_values(const Values& words, char letter, const std::string& name) {
    Values values;
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        const std::string& raw = word->raw();
        const bool is_short = is_option(*word) && raw[1] != '-';
        if ((raw == name || (is_short && raw.ends_with(letter))) && word + 1 != words.end()) {
            values.push_back(*++word);
        } else if (raw.starts_with(name + "=") || (is_short && raw[1] == letter)) {
            values.emplace_back(raw.substr(is_short ? 2 : name.size() + 1));
        }
    }
    return values;
}

Values operands_of(const Values& words) {
    Values operands;
    std::ranges::remove_copy_if(from(words, 1), std::back_inserter(operands), is_option);
    return operands;
}

// What an argument may name: itself, an option's value, or the last part of an address.
Value named_file(const Value& word) {
    const std::string& raw = word.raw();
    if (contains(raw, "://")) {
        return file_name(raw);
    }
    return is_option(word)
               ? raw.substr(raw.starts_with("--") ? std::min(raw.find('='), raw.size() - 1) + 1 : 2)
               : word;
}

bool writes_by_option(const std::string& name, const Values& words) {
    const auto acts = [](const Value& word) {
        return is_one_of(word.raw(), "-exec -execdir -ok -delete -fprint");
    };
    const auto is_program_that_writes = [](const Value& word) {
        const std::string& code = word.raw();
        return code.find_first_of(">|", code.find("print")) != std::string::npos || contains(code, "system");
    };
    return (is_one_of(name, "sort shuf") && has_option(words, 'o', "--output")) ||
           (is_one_of(name, "awk gawk") &&
            (has_option(words, 'i', "--include") || std::ranges::any_of(words, is_program_that_writes))) ||
           (name == "wget" && (has_option(words, 'r', "--recursive") || has_option(words, 'm', "--mirror") ||
                               has_option(words, 'i', "--input"))) ||
           (name == "curl" && has_option(words, 'K', "--config")) ||
           (name == "uniq" && operands_of(words).size() > 1) ||
           (name == "find" && std::ranges::any_of(words, acts));
}

// `is_whole`: all of the source arrives, as it is.
void note_copy(Shell& shell, const Value& source, const Value& target, bool spills, bool is_whole) {
    const Value path = path_of(shell, target);
    const std::string name = file_name(source.raw());
    const bool is_contents = spills || is_one_of(name, ". ..");
    const bool is_folder =
        target.raw().ends_with('/') || is_made(shell, path) || (path.is_known() && is_directory(path.raw()));
    // Data is not copied over code.
    const bool is_nameless = !path.is_known() && path.raw().ends_with(Value::gap) &&
                             (!may_be_code(source.raw()) || path.hint() == Value::Hint::elsewhere) &&
                             !name.ends_with(Value::gap);
    const Value from_path = path_of(shell, source);
    const Value origin = is_whole ? from_path : Value();
    const bool may_be_tree = !from_path.is_known() || !is_plain_file(from_path.raw());
    if (is_contents || !(is_folder || is_nameless || is_new_folder(shell, path))) {
        return note_write(shell, target, false, origin);
    }
    if (!is_folder && !is_nameless) {
        note_removal(shell, target);  // on another way it may be no folder
    }
    note_write(shell, target + "/" + name, false, origin);
    shell.changes.may_add_files = shell.changes.may_add_files || (!is_folder && is_nameless && may_be_tree &&
                                                                  path.hint() != Value::Hint::elsewhere);
}

void copy(Shell& shell, const std::string& name, const Values& words) {
    Values operands = operands_of(words);
    const bool is_remote = is_one_of(name, "rsync scp");
    const Values folders = is_remote ? Values{} : option_values(words, 't', "--target-directory");
    const auto first = std::find_if_not(words.begin() + 1, words.end(), is_option);
    if (name == "ln" && operands.size() == 1) {
        operands.emplace_back(".");
    }
    if (name == "mv") {
        std::ranges::for_each(operands.begin(), operands.end() - (operands.empty() ? 0 : 1),
                              [&shell](const Value& source) {
                                  note_removal(shell, source);
                                  note_write(shell, source, true);
                              });
    }
    // The last word may be an option's value, or several.
    const bool may_end_otherwise = words.size() > 2 && first < words.end() - 2 &&
                                   is_option(words[words.size() - 2]) &&
                                   !contains(words[words.size() - 2].raw(), "=");
    if (!folders.empty() || operands.size() < 2 || may_end_otherwise) {
        for (const Value& word : folders.empty() ? from(operands, operands.size() > 1 ? 1 : 0) : folders) {
            note_write(shell, word);
        }
        return;
    }
    const bool keeps_no_name =
        (!is_remote && has_option(words, 'T', "--no-target")) ||
        has_option(words, is_remote ? 'R' : '\n', is_remote ? "--relative" : "--parents");
    const bool is_whole = is_one_of(name, "cp rsync") && !keeps_no_name &&
                          !has_option(words, 'n', name == "cp" ? "--no-clobber" : "--dry-run") &&
                          !has_option(words, 'u', "--update");
    for (auto source = operands.begin(); source + 1 != operands.end(); ++source) {
        const bool is_folder_named = name == "rsync" && !source->raw().ends_with('/') && source->is_known() &&
                                     is_directory(path_of(shell, *source).raw());
        note_copy(shell, *source,
                  operands.back() + (is_folder_named || (name == "cp" && operands.size() > 2) ? "/" : ""),
                  keeps_no_name || (name == "rsync" && source->raw().ends_with('/')), is_whole);
    }
}

void unpack(Shell& shell, const std::string& name, Values words) {
    if (name == "tar" && words.size() > 1 && !is_option(words[1])) {
        words[1] = "-" + words[1];
    }
    const bool is_tar = name == "tar";
    if (is_tar && !has_option(words, 'x', "--extract") && !has_option(words, 'x', "--get") &&
        (has_option(words, 'c', "--create") || has_option(words, 't', "--list"))) {
        shell.changes.may_change_data = true;
        return;
    }
    const Values folders = option_values(words, is_tar ? 'C' : 'd', "--directory");
    for (const Value& folder : folders.empty() ? Values{"."} : folders) {
        note_write(shell, folder);
    }
}

void git(Shell& shell, const Values& words) {
    const Values folders = option_values(words, 'C', "--work-tree");
    const Values operands = from(operands_of(words), folders.size());
    const std::string verb = operands.empty() ? "" : operands[0].raw();
    if (is_one_of(verb, "log status rev-parse describe diff show branch remote config fetch ls-files tag")) {
        return;
    }
    if (verb == "clone" && folders.empty()) {
        const std::string name = file_name(replace_all(operands.back().raw(), ":", "/"));
        note_write(shell, name.substr(0, name.rfind(".git")));
        return note_write(shell, operands.back());
    }
    const Value start = path_of(shell, folders.empty() ? "." : folders.back());
    const std::string root = nearest_folder(start.is_known() ? start.raw() : "",
                                            [](const std::string& above) { return exists(above + "/.git"); });
    note_write(shell, root.empty() ? start : root);
}

// Each writes the files that its words name, with or without the last extension, and a download may have any
// name.
void fetch_or_pack(Shell& shell, const Values& words) {
    shell.changes.may_change_data = shell.changes.may_add_files = true;
    for (const Value& word : from(words, 1)) {
        const Value name = named_file(word);
        note_write(shell, name, true);
        if (const std::string stem = name.raw().substr(0, name.raw().rfind('.')); may_be_code(stem)) {
            note_write(shell, stem, true);
        }
    }
}

void write(Shell& shell, const std::string& name, const Values& words) {
    if (is_one_of(name, packers)) {
        return fetch_or_pack(shell, words);
    }
    if (is_one_of(name, "cp mv ln rsync scp")) {
        return copy(shell, name, words);
    }
    if (name == "tar" || name == "unzip") {
        return unpack(shell, name, words);
    }
    if (name == "git") {
        return git(shell, words);
    }
    if (name == "patch") {
        shell.changes.add_everything();
    }
    for (const Value& operand : operands_of(words)) {
        const Value path = path_of(shell, operand);
        if (name == "mkdir") {
            make_folder(shell, path, has_option(words, 'p', "--parents"));
        } else if (is_one_of(name, "rm rmdir unlink")) {
            note_removal(shell, operand);
        } else if (name == "chmod") {
            const bool has_x =
                operands_of(words)[0].raw().find_first_not_of("ugoarwst+-=,") != std::string::npos;
            const bool is_recursive = has_option(words, 'R', "--recursive");
            const bool is_folder_alone = path.is_known() && is_directory(path.raw()) && !is_recursive;
            note_new_mode(shell, operand, has_x && !is_folder_alone, is_recursive);
        } else if (!name.starts_with("ch")) {
            // What sed edits may be code, whatever its name.
            note_write(shell, operand, name != "sed");
        }
    }
}

bool only_reports(const std::string& name, const Values& words) {
    const std::string verb = words.size() > 1 ? words[1].raw() : "";
    return (words.size() == 2 && is_one_of(verb, "--version -V --help") && !mentions_python(words)) ||
           (is_one_of(name, "wandb huggingface-cli hf") &&
            is_one_of(verb, "login whoami auth online offline enabled disabled sync")) ||
           (name == "flock" && words.back().number() && operands_of(words).size() == 1) ||
           (is_one_of(name, "strace ltrace") && verb == "-p" && !mentions_python(words)) ||
           (name == "nvcc" && words.size() == 2 && verb.starts_with("--list")) ||
           (is_one_of(name, "env xargs") && words.size() == 1) ||
           (name == "numactl" && words.size() == 2 && is_option(words[1]));
}

}  // namespace

bool is_everyday(const std::string& name) {
    return is_one_of(name, reporters) || is_one_of(name, filters) || is_one_of(name, writers) ||
           is_one_of(name, packers);
}

bool is_container_runtime(const std::string& name) {
    return is_one_of(name, "apptainer singularity shifter enroot podman docker");
}

bool is_installer(const std::string& name) {
    return is_one_of(name, installers) || name.starts_with("pip3.");
}

std::optional<Shells> run_utility(Shell& shell, const Values& words) {
    const std::string name = file_name(words[0].raw());
    const bool is_usual = !contains(words[0].raw(), "/") ||
                          is_one_of(parent_path(words[0].raw()), "/bin /usr/bin /sbin /usr/sbin");
    const std::optional<Value> removed = name == "find" ? removed_by_find(words) : std::nullopt;
    if (!is_usual || !(is_everyday(name) || only_reports(name, words)) ||
        (!removed && writes_by_option(name, words))) {
        return std::nullopt;
    }
    if (removed) {
        note_write(shell, *removed);
    }
    if (std::optional<Shells> results = run_printer(shell, words)) {
        return results;
    }
    const bool writes = (name == "sed" && has_option(words, 'i', "--in-place")) || is_one_of(name, writers) ||
                        is_one_of(name, packers);
    if (writes) {
        write(shell, name, words);
    }
    if ((is_one_of(name, filters) || writes) && !is_one_of(name, "mkdir touch tee chmod git")) {
        add_event(shell, Event::Kind::chore);
    }
    // Meanwhile other programs work, and sed may keep a copy or have the command `w`.
    const bool sed_writes = name == "sed" && (writes || contains(joined(words, "").raw(), "w "));
    shell.changes.may_change_data =
        shell.changes.may_change_data || sed_writes || is_one_of(name, "sleep wait awk gawk");
    const auto may_be_there = [&shell](const Value& word) {
        const Value path = path_of(shell, word);
        return path.is_known() ? exists(path.raw()) : path.hint() != Value::Hint::elsewhere;
    };
    const bool meets_lock = name == "mkdir" && !has_option(words, 'p', "--parents") &&
                            std::ranges::any_of(operands_of(words), may_be_there);
    print(shell, Value::unknown());
    return is_one_of(name, askers) || meets_lock ? with_outcome(std::move(shell), std::nullopt)
                                                 : as_usual(std::move(shell));
}

// It may change what its arguments name, and make new files. It installs nothing, unless they say so.
Shells run_other_program(Shell shell, const Values& words, Reason reason, const std::string& why) {
    // The script that it is handed runs later, as another job.
    const bool submits = words[0].raw() == "sbatch" && !has_option(words, 'W', "--wait");
    if (is_chore(words)) {
        add_event(shell, Event::Kind::chore);
    } else {
        note_unjudged(shell, reason, why);
    }
    Changes& changes = shell.changes;
    const Found found = find_on_path(shell, words[0].raw());
    changes.may_change_data = changes.may_add_files = true;
    print(shell, Value::unknown());
    if (submits) {
        return as_usual(std::move(shell));
    }
    const bool is_systems =
        !contains(words[0].raw(), "/") &&
        (!found.path || found.path->starts_with("/usr/") || found.path->starts_with("/bin/"));
    changes.may_add_modules = changes.may_add_modules || !is_systems;
    // More names come by its input.
    if (words[0].raw() == "xargs") {
        note_write(shell, Value::unknown());
    }
    for (const Value& word : from(words, 1)) {
        const bool is_address = contains(word.raw(), "://");
        const Value name = named_file(word);
        const Value path = path_of(shell, name);
        note_write(shell, name, true);
        changes.may_add_modules = changes.may_add_modules || is_address || !path.is_known() ||
                                  (!name.raw().empty() && (exists(path.raw()) || may_be_code(path.raw())));
    }
    for (const std::string& word : split(joined(words, " ").raw(), ' ')) {
        const std::string name = file_name(word);
        if (is_installer(name) || is_one_of(name, "sh bash zsh csh tcsh cp rsync tar ln mv install") ||
            name.ends_with(".sh")) {
            changes.add_everything();
        }
    }
    return as_usual(std::move(shell));
}

}  // namespace torch_env::batch
