// The list of checks. Each is declared once, in the file that raises it, and enters itself in the list.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/finding.hpp"

namespace torch_env {

// The facts that a check rests on. Where it can be judged, and what can mend it, follow from these.
enum class Needs {
    profile,  // site.lua and the modules
    tools,    // the compilers, wheels and images of the machine at hand
    // These, with a node's stored facts, are at hand on the submit host.
    command,       // the interpreter, and the text of the script
    imports,       // what the script's imports do
    packages,      // the installed packages around torch
    installation,  // torch's own files, and those compiled against it
    libraries,     // what ld.so would load
    torch_build,   // only which accelerator torch is built for
    site_rule,     // whatever the site's own function looks at
    request,       // what the job asks Slurm for, and what the node has
    driver,        // the node's driver and the model of its accelerators
    // The rest only the node has.
    toolkit,           // a vendor's toolkit, against torch and the driver
    device_variables,  // CUDA_VISIBLE_DEVICES and its kin, as the task gets them
    devices,           // the devices that the task can open
    task,              // the task's cores and ports
    node,              // the node as a whole, with no job
};

// The installed packages whose presence or absence a check rests on.
enum class Packages {
    any,
    torch,
    named,  // the one that its finding's cause needs, if any
    none,
};

// What a refusal offers to someone who wants to run anyway.
enum class WayAround { skip, warn_mode, none };

// Whether stored facts of a node let the submit host judge it, if the two see the same files.
bool can_be_judged_before_queue(Needs needs);

struct Declaration {
    std::string_view id;  // group.name
    Needs needs = Needs::tools;
    Packages packages = Packages::any;
    bool is_of_container = false;   // as seen from outside, so it holds whatever Python the image has
    bool is_before_python = false;  // of the job's options, or of a line of its shell
    bool stands_for_rules = false;  // of its group, which the site or a table of ours declares

    bool another_torch_mends = false;
    bool earlier_command_may_mend = false;    // by making the file that is missing
    bool changes_with_driver = false;         // which can be replaced without a reboot
    bool changes_with_device_choice = false;  // by CUDA_VISIBLE_DEVICES and its kin
    bool same_on_all_nodes = false;
    WayAround way_around = WayAround::skip;
    std::string_view lifted_by;  // variables, with spaces between, that the job's own code could set in time
    // Whether `own` is a mere symptom of `other`, and so is left out.
    bool (*explained_by)(const Finding& own, const Finding& other) = nullptr;

    std::string_view text;  // Markdown, for `torch-env explain` and the manual
};

// Lives at namespace scope, and stands for its id.
struct Check : Declaration {
    explicit Check(const Declaration& declaration) noexcept;
    Check(const Check&) = delete;
    Check& operator=(const Check&) = delete;

    operator std::string() const { return std::string(id); }  // NOLINT(google-explicit-constructor)
    bool operator==(const std::string& other) const { return id == other; }

    const Check* const earlier;  // in the list
};

// By id.
const std::vector<const Check*>& all_checks();
// For a rule of the site's or of the table of packages, the check that stands for it.
const Declaration& check_of(const Finding& finding);

struct Group {
    std::string_view name;
    std::string_view title;
    std::string_view text;
};
// In the order of a report.
const std::vector<Group>& all_groups();
std::string_view group_of(std::string_view id);
bool is_reported_before(const Check& one, const Check& other);

// Has `find` called whenever such facts are judged. Checks that are told apart by one decision share one
// function, and the first of them gives its findings their place in the report.
template <class Facts>
class Inspection {
  public:
    Inspection(const Check& first, Findings (*find)(const Facts&)) noexcept
        : first_(first), find_(find), earlier_(last_) {
        last_ = this;
    }
    Inspection(const Inspection&) = delete;
    Inspection& operator=(const Inspection&) = delete;

    static Findings run_all(const Facts& facts) {
        std::vector<const Inspection*> all;
        for (const Inspection* each = last_; each != nullptr; each = each->earlier_) {
            all.insert(std::ranges::find_if(all,
                                            [each](const Inspection* other) {
                                                return is_reported_before(each->first_, other->first_);
                                            }),
                       each);
        }
        Findings findings;
        for (const Inspection* each : all) {
            findings.add(each->find_(facts));
        }
        return findings;
    }

  private:
    static inline const Inspection* last_ = nullptr;
    const Check& first_;
    Findings (*find_)(const Facts&);
    const Inspection* earlier_;
};

// Leaves out each of `findings` that is a symptom of another, or of one of `earlier`.
void drop_explained(Findings& findings, const Findings& earlier = {});

}  // namespace torch_env
