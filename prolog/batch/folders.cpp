// cd, pushd and popd, and the folders that mkdir makes for them.
#include <unistd.h>

#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_made = 8;

// As `cd` does it: by the text, without following links.
std::string without_dots(const std::string& path) {
    Strings kept;
    for (const std::string& part : split(path, '/')) {
        if (part == ".." && !kept.empty()) {
            kept.pop_back();
        } else if (part != "." && part != "..") {
            kept.push_back(part);
        }
    }
    return '/' + join(kept, "/");
}

// `..` leads back along a link, if there is such a folder, and only otherwise to the real parent.
Value by_its_text(const Value& path) {
    const std::string& text = path.raw();
    if (!path.is_known() || text.size() > longest_path || !contains(text, "/..")) {
        return path;
    }
    for (std::size_t at = text.find("/.."); at != std::string::npos; at = text.find("/..", at + 1)) {
        if (!is_directory(without_dots(text.substr(0, at)))) {
            return path;
        }
    }
    return is_directory(without_dots(text)) ? without_dots(text) : path;
}

Shells enter(Shell shell, const Value& given, bool resolves_links) {
    const Value path = resolves_links ? path_of(shell, given) : by_its_text(path_of(shell, given));
    const bool may_search =
        shell.variables.value("CDPATH").is_empty() != true && !given.raw().starts_with('/');
    const bool is_there = path.is_known() && is_directory(path.raw());
    const bool is_new = !may_search && !resolves_links && is_made(shell, path) && looks_at(shell, path.raw());
    if (!is_new && (!path.is_known() || may_search ||
                    (is_there ? shell.changes.touches(path.raw())
                              : may_be_made(shell, path.raw()) || is_supposed(shell, path.raw()) ||
                                    shell.changes.may_be_new_folder(path.raw()) ||
                                    may_be_made(shell, without_dots(path.raw()))))) {
        shell.directory = path.hint() == Value::Hint::elsewhere ||
                                  (!is_there && !may_search && is_among_copies(shell, path))
                              ? path
                              : Value::unknown();
        assign(shell, "OLDPWD", Value::unknown());
        assign(shell, "PWD", shell.directory);
        return as_usual(std::move(shell));
    }
    if (!is_there && !is_new) {
        rest_on(shell, path.raw());
        note_mistake(shell, Mistake::Kind::folder, without_dots(path.raw()), given.raw());
        const char* status = shell.progress->at.is_bash ? "1" : "2";
        return with_status(std::move(shell), status);
    }
    const std::string plain = without_dots(path.raw());
    assign(shell, "OLDPWD", shell.variables.value("PWD"));
    shell.directory = resolves_links || !is_directory(plain) ? real_path(path.raw()).value_or(plain) : plain;
    assign(shell, "PWD", shell.directory);
    return with_status(std::move(shell), "0");
}

}  // namespace

Value folder_to_start_in(const Shell& shell, const std::string& shown_name) {
    const Value folder = path_of(shell, Value::from_shown(shown_name));
    return folder.is_known() && is_directory(folder.raw()) ? folder : Value::unknown();
}

void make_folder(Shell& shell, const Value& path, bool with_parents) {
    const std::string& text = path.raw();
    if (path.is_known() && shell.made.size() < most_made && text.size() <= longest_path &&
        !contains(text, "/..") && !exists(text) && !shell.changes.touches(text)) {
        const std::string plain = without_dots(text);
        std::string first = plain;  // of those that are missing
        while (!exists(parent_path(first))) {
            first = parent_path(first);
        }
        const std::string above = parent_path(first);
        const bool has_parent = first == plain || is_made(shell, parent_path(plain));
        if ((with_parents || has_parent) && !read_link(first) && is_directory(above) &&
            access(above.c_str(), W_OK) == 0) {
            shell.made.push_back(plain);
        }
    }
    log_folder(shell, path);
    shell.changes.add_folder(path);
    shell.changes.may_change_data = shell.changes.may_change_data || !path.is_known();
}

bool is_made(const Shell& shell, const Value& path) {
    if (shell.made.empty() || !path.is_known() || contains(path.raw(), "/..")) {
        return false;
    }
    const std::string plain = without_dots(path.raw());
    return std::ranges::any_of(shell.made, [&](const std::string& made) { return is_inside(made, plain); }) &&
           !exists(plain) && !shell.changes.touches("/");
}

Shells cd(Shell shell, const Values& words) {
    Values operands = words;
    const bool resolves_links = contains(take_options(operands), "P");
    if (operands.size() > 1 && are_countable(operands)) {
        return not_followed(std::move(shell), words);
    }
    Value given = operands.empty() ? shell.variables.value("HOME") : joined(operands, " ");
    if (given.raw() == "-") {
        given = shell.variables.value("OLDPWD");
        print(shell, given + "\n");
        given = given.raw().empty() ? Value::unknown() : given;
    }
    return enter(std::move(shell), given, resolves_links);
}

Shells pushd_or_popd(Shell shell, const Values& words) {
    const bool pushes = words[0].raw() == "pushd";
    if (words.size() != (pushes ? 2 : 1) || words.back().raw().find_first_of("-+") == 0) {
        return not_followed(std::move(shell), words);
    }
    print(shell, Value::unknown());
    Values stack = shell.variables.get("folder stack").items;
    if (!pushes && stack.empty()) {
        return with_status(std::move(shell), "1");
    }
    const Value target = pushes ? words[1] : stack.back();
    if (pushes) {
        stack.push_back(shell.directory);
    } else if (!target.spreads) {
        stack.pop_back();
    }
    Shells results = enter(std::move(shell), target, false);
    if (const std::optional<bool> moved = results[0].succeeded(); moved != false) {
        results[0].variables.set("folder stack", {moved ? stack : Values{Value::any_words()}});
    }
    return results;
}

}  // namespace torch_env::batch
