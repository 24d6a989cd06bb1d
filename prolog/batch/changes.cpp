#include "batch/changes.hpp"

#include <algorithm>
#include <map>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_patterns = 256;

// Whether `path`, or a folder above it, fits. With `inside`, also whether something below it could.
bool fits(std::string_view pattern, std::string_view path, bool inside) {
    const Strings pieces = split(pattern, Value::gap, Empty::keep);
    const std::string whole = fmt::format("{}/", path);
    if (inside && pieces[0].starts_with(whole)) {
        return true;
    }
    if (!whole.starts_with(pieces[0])) {
        return false;
    }
    std::size_t at = pieces[0].size();
    for (std::size_t index = 1; index < pieces.size() && at != std::string::npos; ++index) {
        const std::string piece = pieces[index] + (index + 1 == pieces.size() ? "/" : "");
        at = whole.find(piece, at);
        at += at == std::string::npos ? 0 : piece.size();
    }
    return at != std::string::npos;
}

}  // namespace

struct Changes::Log {
    using Entries = std::map<std::string, std::size_t>;  // to their numbers
    Entries trees;
    Entries folders;
    Entries packages;
    Entries patterns;
    Entries folder_patterns;
    std::vector<program::Place> lines;  // of each entry
    const program::Place* reader = nullptr;
    std::map<std::string, std::string> real;

    program::Place present_line() const { return reader != nullptr ? *reader : program::Place{}; }

    // Without links, `.` and `..`, whether or not it exists.
    const std::string& resolve(const std::string& path) {
        if (const auto known = real.find(path); known != real.end()) {
            return known->second;
        }
        const std::string name = file_name(path);
        std::string found = "/";
        if (path.starts_with('/') && !name.empty()) {
            const std::string& parent = resolve(parent_path(path));
            found = name == "." ? parent : name == ".." ? parent_path(parent) : join_path(parent, name);
            found = read_link(found) ? real_path(found).value_or(found) : found;
        }
        return real[path] = found;
    }

    // A link may be replaced, or written through.
    Strings names_of(const std::string& path) {
        const std::string name = file_name(path);
        Strings names{resolve(path)};
        if (!is_one_of(name, ". ..") && !name.empty()) {
            names.push_back(join_path(resolve(parent_path(path)), name));
        }
        names.resize(names.back() == names.front() ? 1 : 2);
        return names;
    }
};

Changes::Changes() : log_(std::make_shared<Log>()) {}

Changes::Changes(const program::Place& reader) : Changes() {
    log_->reader = &reader;
}

void Changes::note(const Value& path, Kind kind) {
    const bool is_folder = kind == Kind::folder;
    if (path.hint() == Value::Hint::elsewhere || path.raw().size() > longest_path) {
        return;
    }
    const auto enter = [this](Log::Entries& entries, const std::string& name) {
        const auto [entry, is_new] = entries.emplace(name, log_->lines.size());
        if (is_new) {
            log_->lines.push_back(log_->present_line());
        }
        seen_ = std::max(seen_, entry->second + 1);
    };
    if (path.is_known()) {
        for (const std::string& name : log_->names_of(path.raw())) {
            enter(is_folder ? log_->folders : kind == Kind::packages ? log_->packages : log_->trees, name);
        }
        return;
    }
    const std::string& raw = path.raw();
    const std::size_t slash = raw.rfind('/', raw.find(Value::gap));
    std::string pattern = slash == std::string::npos ? "" : log_->resolve(raw.substr(0, slash + 1));
    pattern = pattern == "/" ? "" : pattern;
    bool is_first = slash == std::string::npos;
    for (const std::string& part : split(raw.substr(is_first ? 0 : slash), '/')) {
        if (part == "..") {
            pattern = Value::gap;
        } else if (part != ".") {
            pattern += (is_first ? "" : "/") + part;
        }
        is_first = false;
    }
    Log::Entries& entries = is_folder ? log_->folder_patterns : log_->patterns;
    enter(entries,
          entries.size() < most_patterns || entries.contains(pattern) ? pattern : std::string(1, Value::gap));
}

void Changes::add(const Value& path) {
    note(path, Kind::tree);
}

void Changes::add_folder(const Value& path) {
    note(path, Kind::folder);
}

void Changes::add_packages(const Value& folder) {
    note(folder, Kind::packages);
}

void Changes::add_everything() {
    everything_ = everything_ ? everything_ : std::make_shared<const program::Place>(log_->present_line());
    may_change_data = may_add_files = may_add_modules = may_change_packages = true;
}

const program::Place* Changes::find(const std::string& path, bool inside) const {
    if (everything_ || seen_ == 0 || path.size() > longest_path) {
        return everything_.get();
    }
    const program::Place* line = nullptr;
    const auto take = [&](const Log::Entries::value_type& entry) {
        line = entry.second < seen_ ? &log_->lines[entry.second] : nullptr;
        return line != nullptr;
    };
    const auto has = [&](const Log::Entries& entries, const std::string& name) {
        const auto found = entries.find(name);
        return found != entries.end() && take(*found);
    };
    const auto has_below = [&](const Log::Entries& entries, const std::string& name) {
        return std::any_of(entries.lower_bound(name + '/'), entries.lower_bound(name + '0'), take);
    };
    // Whatever is made brings the folders above it.
    const bool is_absent = !exists(path);
    const std::string file = file_name(path);
    const bool may_be_installed = inside || contains(path, "/lib/") ||
                                  !(program::is_python_name(file) || is_one_of(file, "activate pip pip3"));
    for (const std::string& name : log_->names_of(path)) {
        for (std::string above = name; !above.empty(); above = above == "/" ? "" : parent_path(above)) {
            if (has(log_->trees, above) || (may_be_installed && has(log_->packages, above))) {
                return line;
            }
        }
        const auto fits_name = [&](const auto& entry) {
            return take(entry) && fits(entry.first, name, inside || is_absent);
        };
        // A folder whose name we do not know is not taken to be a program, a package or a script.
        const auto is_above = [&](const auto& entry) {
            return take(entry) && entry.first.starts_with(name + '/');
        };
        if (((inside || is_absent) && (has_below(log_->trees, name) || has_below(log_->packages, name))) ||
            std::ranges::any_of(log_->patterns, fits_name) ||
            (is_absent && (has(log_->folders, name) || has_below(log_->folders, name) ||
                           std::ranges::any_of(log_->folder_patterns, is_above)))) {
            return line;
        }
    }
    // A path through a folder that the script makes leads nowhere yet.
    const std::size_t back = path.rfind("/../");
    return is_absent && back != std::string::npos && back > 0 ? find(path.substr(0, back), false) : nullptr;
}

bool Changes::touches(const std::string& path) const {
    return find(path, false) != nullptr;
}

bool Changes::touches_inside(const std::string& folder) const {
    return find(folder, true) != nullptr;
}

std::string Changes::writer_of(const std::string& path, const program::Place& later) const {
    const program::Place* const line = find(path, true);
    return name_of_line(line != nullptr ? *line : program::Place{}, later);
}

bool Changes::may_be_new_folder(const std::string& path) const {
    return path.size() <= longest_path && std::ranges::any_of(log_->folder_patterns, [&](const auto& entry) {
               return entry.second < seen_ && fits(entry.first, log_->resolve(path), true);
           });
}

void Changes::merge(const Changes& other) {
    seen_ = std::max(seen_, other.seen_);
    everything_ = everything_ ? everything_ : other.everything_;
    for (bool Changes::*flag :
         {&Changes::may_change_data, &Changes::may_add_files, &Changes::may_add_modules,
          &Changes::may_change_packages, &Changes::may_remove_files, &Changes::after_python}) {
        this->*flag = this->*flag || other.*flag;
    }
}

std::string name_of_line(const program::Place& line, const program::Place& later) {
    const bool is_elsewhere = line.file != later.file;
    if (line.line == 0 || (!is_elsewhere && line.line == later.line)) {
        return "an earlier command";
    }
    return is_elsewhere ? fmt::format("line {} of {}", line.line,
                                      line.file.empty() ? "the job script" : file_name(line.file))
                        : fmt::format("line {}", line.line);
}

}  // namespace torch_env::batch
