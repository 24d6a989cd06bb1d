// What the earlier lines of a script may have done to files.
#pragma once

#include <memory>
#include <string>

#include "program/script.hpp"

namespace torch_env::batch {

class Value;

// Paths are absolute, or start with what is unknown.
class Changes {
  public:
    Changes();
    // Each change is put down to the line that `reader` is at then.
    explicit Changes(const program::Place& reader);

    // It, and anything below it, may be new, gone or different.
    void add(const Value& path);
    // It may be a new folder, with nothing in it.
    void add_folder(const Value& path);
    // pip may write anything below it, but an interpreter, pip and a venv's activate script stay what they
    // are.
    void add_packages(const Value& folder);
    void add_everything();

    bool is_empty() const { return seen_ == 0 && !everything_; }
    // Whether that file or folder may be other than it is now.
    bool touches(const std::string& path) const;
    // The same, of anything below it too.
    bool touches_inside(const std::string& folder) const;
    // The name of the line for which one of those two holds.
    std::string writer_of(const std::string& path, const program::Place& later) const;
    // Whether it may be among the new folders whose names are not known.
    bool may_be_new_folder(const std::string& path) const;

    void merge(const Changes& other);
    bool operator==(const Changes&) const = default;

    bool may_change_data = false;      // of any file that is not code
    bool may_add_files = false;        // anywhere, by a program that is not Python
    bool may_add_modules = false;      // other than torch
    bool may_change_packages = false;  // other than torch and what it needs
    bool may_remove_files = false;     // whose names only the job knows
    bool after_python = false;

  private:
    struct Log;
    enum class Kind { tree, folder, packages };
    void note(const Value& path, Kind kind);
    // The line that may change it.
    const program::Place* find(const std::string& path, bool inside) const;

    // All ways through the script write to one log, and each sees it up to its own last entry.
    std::shared_ptr<Log> log_;
    std::size_t seen_ = 0;
    // The first line of this way that may change all files.
    std::shared_ptr<const program::Place> everything_;
};

// "line 4", in a sentence about the line `later`.
std::string name_of_line(const program::Place& line, const program::Place& later);

}  // namespace torch_env::batch
