#include "container/image_scripts.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "container/image.hpp"
#include "core/files.hpp"
#include "program/shebang.hpp"
#include "script/search.hpp"

namespace torch_env::container {
namespace {

constexpr std::size_t longest_image_script = std::size_t{1} << 20U;

std::optional<std::string> find_tool(const std::string& name, const std::string& runtime,
                                     const Environment& environment) {
    const std::string prefix = parent_path(parent_path(real_path(runtime).value_or(runtime)));
    const std::string folders =
        fmt::format("{0}/libexec/apptainer/bin:{0}/bin:/usr/sbin:/sbin:{1}", prefix, environment.get("PATH"));
    return find_program(name, Environment({{"PATH", folders}}), "/");
}

// Gives the folder that stands for the image's root.
Result<std::string> unpack_scripts(const std::string& image, const std::string& runtime,
                                   const Environment& environment, const std::string& scratch,
                                   Deadline deadline) {
    const auto offset = root_offset(image);
    const auto unsquashfs = find_tool("unsquashfs", runtime, environment);
    if (!offset || !unsquashfs) {
        return failure(ErrorKind::other,
                       offset ? "this host has no unsquashfs" : "the image is not one plain squashfs");
    }
    const std::string root = join_path(scratch, "root");
    const auto outcome = run_process({{*unsquashfs, "-no-xattrs", "-processors", "1", "-o",
                                       std::to_string(*offset), "-d", root, image, ".singularity.d"},
                                      environment},
                                     deadline);
    if (!outcome || !outcome->succeeded()) {
        return failure(ErrorKind::other, "unsquashfs cannot read the image");
    }
    return root;
}

script::Statement parse_as_sh(std::string_view text) {
    script::Grammar grammar{.is_bash = false};
    return script::parse(text, grammar);
}

bool does_more_than_set(const script::Statement& statement) {
    using enum script::Statement::Type;
    const auto name = std::ranges::find_if(
        statement.words, [](const script::Word& word) { return !script::as_assignment(word); });
    const bool is_plain =
        statement.type == simple
            ? name == statement.words.end() || is_one_of(name->literal(), "export unset test [ : true")
            : std::ranges::count(std::array{list, both, either, negation, condition}, statement.type) > 0;
    return !is_plain || !statement.redirections.empty();
}

// The one command of a runscript that has no other.
std::optional<Strings> only_command(const std::string& text, const Strings& arguments) {
    const std::vector<script::Statement> lines = parse_as_sh(text).parts;
    if (lines.size() != 1 || lines[0].type != script::Statement::Type::simple ||
        !lines[0].redirections.empty()) {
        return std::nullopt;
    }
    Strings command;
    for (const script::Word& whole : lines[0].words) {
        const std::string word = whole.literal();
        if (whole.parts.size() == 1 && word.empty() && whole.parts[0].text == "@" &&
            whole.parts[0].operation.empty() && whole.parts[0].prefix == 0) {
            command.insert(command.end(), arguments.begin(), arguments.end());
        } else if (word.empty() || word.find_first_of("*?[{~=") != std::string::npos) {
            return std::nullopt;
        } else if (word != "exec" || !command.empty()) {
            command.push_back(word);
        }
    }
    return command.empty() ? std::nullopt : std::optional(command);
}

}  // namespace

Result<ImageScripts> read_image_scripts(const std::string& image, const std::string& runtime,
                                        const Environment& environment, const std::string& scratch,
                                        Deadline deadline) {
    const Result<std::string> root =
        is_directory(image) ? image : unpack_scripts(image, runtime, environment, scratch, deadline);
    if (!root) {
        return failure(root.error());
    }
    const std::string folder = join_path(*root, ".singularity.d");
    const auto entries = list_directory(folder + "/env");
    if (!entries) {
        return failure(ErrorKind::other, "the image has no /.singularity.d/env");
    }
    ImageScripts scripts{{}, read_file(folder + "/runscript", longest_image_script).value_or("")};
    for (const DirectoryEntry& entry : *entries) {
        // The runtime's own, which acts only under --app.
        if (!entry.name.ends_with(".sh") || entry.name == "95-apps.sh") {
            continue;
        }
        // A link leads elsewhere in the image than it does here.
        const std::string path = fmt::format("{}/env/{}", folder, entry.name);
        const std::string text = read_file(path, longest_image_script).value_or("");
        if (read_link(path) || text.size() == longest_image_script ||
            (text.empty() && !is_plain_file(path))) {
            return failure(ErrorKind::other, "the image's {} cannot be read", entry.name);
        }
        scripts.environment[entry.name] = text;
    }
    return scripts;
}

bool only_sets_variables(std::string_view text) {
    return !script::has_statement_anywhere(parse_as_sh(text), does_more_than_set);
}

Result<void> check_overlay(const std::string& overlay, const std::string& runtime,
                           const Environment& environment, Deadline deadline) {
    const Strings names{".singularity.d/env", "upper/.singularity.d/env", ".singularity.d/runscript",
                        "upper/.singularity.d/runscript"};
    bool has_none = false;
    if (is_directory(overlay)) {
        has_none = std::ranges::none_of(
            names, [&](const std::string& name) { return exists(join_path(overlay, name)); });
    } else if (read_file(overlay, 4) == "hsqs") {
        Strings words{find_tool("unsquashfs", runtime, environment).value_or(""), "-l", overlay};
        words.insert(words.end(), names.begin(), names.end());
        const auto listed = run_process({words, environment}, deadline);
        has_none = listed && listed->succeeded() && std::ranges::none_of(names, [&](const std::string& name) {
                       return contains(listed->output, name);
                   });
    } else {
        const auto listed =
            run_process({{find_tool("debugfs", runtime, environment).value_or(""), "-f", "-", overlay},
                         Environment(Environment::Variables{{"LC_ALL", "C"}}),
                         "",
                         "stat /" + join(names, "\nstat /") + "\nstat /\n"},
                        deadline);
        // The root alone is found, which shows that the file could be read.
        const std::string text = listed && listed->succeeded() ? listed->output : "";
        has_none = contains(text, "Inode: 2 ") && text.find("Inode: ") == text.rfind("Inode: ");
    }
    if (!has_none) {
        return failure(ErrorKind::other, "the overlay may have start-up scripts, which run only in the job");
    }
    return {};
}

std::optional<Strings> command_of_runscript(const std::string& text, const Strings& arguments) {
    // The script that a Docker image gets. NVIDIA's entry point prints a banner and runs its arguments.
    if (text.starts_with("#!/bin/sh\nOCI_ENTRYPOINT=")) {
        const std::string line = split_lines(text)[1];
        const bool hands_on = line.ends_with("=''") || line.ends_with("/nvidia_entrypoint.sh\"'");
        return hands_on && !arguments.empty() ? std::optional(arguments) : std::nullopt;
    }
    Strings line = program::shebang_words(text, "");
    if (line.empty() || !is_one_of(file_name(line.front()), "sh bash")) {
        return std::nullopt;
    }
    line.emplace_back("/.singularity.d/runscript");
    line.insert(line.end(), arguments.begin(), arguments.end());
    return only_command(text, arguments).value_or(line);
}

}  // namespace torch_env::container
