// What the checks say. How much it weighs is decided in core/verdict.hpp alone.
#pragma once

#include <string>
#include <vector>

namespace torch_env {

enum class Basis {
    proof,      // the job cannot work
    policy,     // the job contradicts what its profile declares
    suspicion,  // the job may fail
    note,       // something we did that the user should know of
    advice,     // true of a sound job on every run, so shown by `torch-env check` only
};

enum class Culprit { job, node, site };

// For people to read. Code goes by the finding's other fields.
struct Evidence {
    std::string key;  // snake_case: a JSON key, and with spaces a label in the report
    std::string value;
};

// What is wrong, as far as the id does not say. A part that does not apply is empty.
struct Cause {
    enum class Kind {
        other,
        no_library,
        no_symbol,
        old_library,
        no_module,
        other_torch,
        other_machine,
        resource_limit
    };

    Kind kind = Kind::other;
    std::string package;  // that does not load: torch, torchvision
    std::string needs;    // the library, symbol, symbol version or module
    std::string file;     // that is at fault
};

// What the user can do. A plain command converts to one.
struct Action {
    enum class Kind { other, load_modules, install, find_nodes, exclude_nodes };

    Action() = default;
    Action(std::string text, Kind its_kind = Kind::other, std::vector<std::string> its_names = {})  // NOLINT
        : command(std::move(text)), kind(its_kind), names(std::move(its_names)) {}
    Action(const char* text) : command(text) {}  // NOLINT(google-explicit-constructor)

    std::string command;
    Kind kind = Kind::other;
    std::vector<std::string> names;  // the modules that it loads or unloads, what it installs, or the nodes
};

// The same, once `command` has succeeded.
Action after(const std::string& command, Action action);

struct Fix {
    Action action;
    bool verified = false;  // we tried it, on the model or for real
    std::string remark;     // shown in brackets after the command
};

struct Finding {
    std::string id;  // of a Check
    Basis basis = Basis::suspicion;
    std::string summary;  // one line, with no full stop
    std::vector<Evidence> evidence;
    std::vector<Fix> fixes;
    Culprit culprit = Culprit::job;
    Cause cause;
    std::string doubt;       // see cast_doubt
    std::string real_error;  // what the real interpreter said, if it has confirmed this

    // Whether it would stop a job under the shipped severities.
    bool is_grave() const { return basis == Basis::proof || basis == Basis::policy; }
    // Grave, or a suspicion.
    bool is_fault() const { return is_grave() || basis == Basis::suspicion; }
    // Makes a fault a warning at most, whatever the site's severities. `why` is a clause.
    void cast_doubt(const std::string& why);
    void confirm(const std::string& error);
};

struct NotChecked {
    std::string what;  // an id or a group
    std::string reason;
    bool expected = true;  // false when a check of ours broke or ran out of time: a job then hears of it

    bool operator==(const NotChecked&) const = default;
};

struct Findings {
    std::vector<Finding> found;
    std::vector<NotChecked> not_checked;

    void add(Finding finding);
    void add(const Findings& more);
    bool has_grave() const;
};

}  // namespace torch_env
