#include "libraries/own_libraries.hpp"

#include <algorithm>
#include <deque>

#include "core/files.hpp"
#include "libraries/binaries.hpp"
#include "libraries/profile_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "torch/forecast.hpp"

namespace torch_env::libraries {
namespace {

using loader::Library;

const Check library_own_first({
    .id = "library.own-first",
    .needs = Needs::libraries,
    .text = R"(
The profile's modules would have displaced libraries that PyTorch, or a binary of the job, brings with it, so LD_LIBRARY_PATH was adjusted.

Nothing needs doing. It runs on its own libraries, and the modules' compilers and headers stay available.)",
});

constexpr std::string_view library_path = "LD_LIBRARY_PATH";
constexpr std::string_view added_record = "_TORCH_ENV_LIBS_MODULES";
constexpr std::string_view first_record = "_TORCH_ENV_LIBS_FIRST";
constexpr std::string_view dropped_record = "_TORCH_ENV_LIBS_DROPPED";
constexpr std::string_view active_record = "_TORCH_ENV_LIBS_ACTIVE";  // of the first, those for an activation

void record(Environment& environment, std::string_view name, const Strings& folders) {
    if (folders.empty()) {
        environment.unset(name);
    } else {
        environment.set(name, join(folders, ":"));
    }
}

Environment without_folders(Environment environment, const Strings& folders) {
    for (const std::string& folder : folders) {
        environment.remove_entry(library_path, folder);
    }
    record(environment, dropped_record, folders);
    return environment;
}

class Protector {
  public:
    Protector(loader::System& system, const program::Program& program, const torch::Installation& torch,
              const Environment& environment)
        : system_(system),
          program_(program),
          torch_(torch),
          start_(environment),
          ours_(environment.list(added_record)) {
        if (!ours_.empty()) {
            read_wanted();
        }
    }

    Environment protect() const {
        if (ours_.empty() || (displacements(start_).empty() && loads(start_))) {
            return start_;
        }
        // The gentlest first. Without our folders at all, a job that worked before works again.
        const Environment first = put_own_first();
        for (const Environment& candidate : {first, altered({}, displacing_folders({}))}) {
            if (displacements(candidate).empty() && loads(candidate)) {
                return candidate;
            }
        }
        for (const Environment& candidate : {altered({}, ours_), first}) {
            if (loads(candidate)) {
                return candidate;
            }
        }
        return loads(start_) ? start_ : first;
    }

    // `dropped`, and those of our other folders that are in this torch's way.
    Strings displacing_folders(Strings dropped) const {
        for (auto folder = folder_at_fault(altered({}, dropped)); folder && !contains(dropped, *folder);
             folder = folder_at_fault(altered({}, dropped))) {
            dropped.push_back(*folder);
        }
        return dropped;
    }

    // Each library that is restored may need others that were not looked for before.
    Environment put_own_first() const {
        Strings first;
        for (std::size_t before = SIZE_MAX; before != first.size();) {
            before = first.size();
            for (const Displacement& displacement : displacements(altered(first, {}))) {
                const std::string& folder = system_.real(parent_path(displacement.wanted.path));
                if (is_private(folder) && !contains(first, folder)) {
                    first.push_back(folder);
                }
            }
        }
        return altered(first, {});
    }

    bool loads(const Environment& environment) const { return forecast(environment).faults.empty(); }

  private:
    struct Displacement {
        std::string our_folder;
        Library wanted;
    };

    std::vector<Library> survey(const Environment& environment) const {
        return libraries_of(torch::survey_import(system_, torch_, program_.environment(environment)));
    }

    torch::Forecast forecast(const Environment& environment) const {
        return torch::forecast(system_, torch_, {}, program_.environment(environment));
    }

    std::optional<std::string> our_folder_of(const Library& library) const {
        const auto folder = std::ranges::find_if(ours_, [&library](const std::string& ours) {
            return split(ours, '/') == split(library.place.folder, '/');
        });
        return library.place.rule == loader::Rule::library_path && folder != ours_.end()
                   ? std::optional(*folder)
                   : std::nullopt;
    }

    // torch's own, except where the user has put another in front of it and that works.
    void read_wanted() {
        for (const Library& library : libraries_of(torch::survey_own_libraries(system_, torch_, start_))) {
            if (!library.from_system()) {
                wanted_.emplace(library.file->soname, library);
            }
        }
        const Environment users = altered({}, ours_);
        for (const Library& library : users.has(library_path) ? survey(users) : std::vector<Library>{}) {
            const auto own = wanted_.find(library.file->soname);
            if (own != wanted_.end() && !own->second.same_file(library) && loads(users)) {
                own->second = library;
            }
        }
    }

    std::vector<Displacement> displacements(const Environment& environment) const {
        std::vector<Displacement> found;
        for (const Library& library : survey(environment)) {
            const auto wanted = wanted_.find(library.file->soname);
            const auto folder = our_folder_of(library);
            if (folder && wanted != wanted_.end() && !wanted->second.same_file(library)) {
                found.push_back({*folder, wanted->second});
            }
        }
        return found;
    }

    Environment altered(const Strings& first, const Strings& dropped) const {
        Environment result = without_folders(start_, dropped);
        if (!first.empty()) {
            // Just ahead of ours, so that what the user has ahead of those still wins.
            Strings entries = split(result.get(library_path), ':', Empty::keep);
            entries.insert(std::ranges::find_first_of(entries, ours_), first.begin(), first.end());
            result.set(library_path, join(entries, ":"));
        }
        record(result, first_record, first);
        return result;
    }

    // A conda environment's lib/ would also displace the system's libraries under every other program.
    bool is_private(const std::string& folder) const {
        return folder.find_first_of(":;$") == std::string::npos &&
               !contains(start_.list(library_path), folder) &&
               (contains(folder, "/site-packages/") || contains(folder, "/dist-packages/") ||
                is_inside(folder, system_.real(parent_path(torch_.build.folder))));
    }

    std::optional<std::string> folder_at_fault(const Environment& environment) const {
        if (const auto displaced = displacements(environment); !displaced.empty()) {
            return displaced.front().our_folder;
        }
        for (const torch::Fault& fault : forecast(environment).faults) {
            for (const std::optional<Library>& library : {fault.failure.library, fault.failure.needed_by}) {
                if (auto folder = library ? our_folder_of(*library) : std::nullopt) {
                    return folder;
                }
            }
        }
        return std::nullopt;
    }

    loader::System& system_;
    const program::Program& program_;
    const torch::Installation& torch_;
    const Environment& start_;
    Strings ours_;
    std::map<std::string, Library> wanted_;  // by soname
};

std::optional<Environment> protect_all(const std::vector<Job>& commands, const Environment& environment) {
    std::deque<torch::Installation> torches;
    std::vector<Protector> protectors;
    Strings dropped;
    for (const Job& command : commands) {
        if (const auto torch = torch_at_hand(command)) {
            protectors.emplace_back(command.system(), command.program, torches.emplace_back(*torch),
                                    environment);
            dropped = protectors.back().displacing_folders(dropped);
        }
    }
    if (dropped.empty()) {
        return std::nullopt;
    }
    std::vector<Environment> candidates{without_folders(environment, dropped)};
    std::ranges::transform(protectors, std::back_inserter(candidates), &Protector::protect);
    const auto for_all = std::ranges::find_if(candidates, [&protectors](const Environment& candidate) {
        return std::ranges::all_of(protectors, [&candidate](const Protector& one) {
            return one.loads(candidate) || !one.loads(one.protect());
        });
    });
    // If none will do for all, those win that would have loaded without us.
    return for_all != candidates.end() ? *for_all : candidates.front();
}

}  // namespace

std::vector<Library> libraries_of(const torch::ImportModel& model) {
    std::vector<Library> libraries(model.process.objects().begin(), model.process.objects().end());
    libraries.insert(libraries.end(), model.cudnn_parts.begin(), model.cudnn_parts.end());
    return libraries;
}

void put_own_libraries_first(Job& job, const std::vector<Job>& commands) {
    const Environment before = job.unadjusted();
    const Environment noted = note_module_folders(job, before);
    if (const auto shared = protect_all(commands, noted)) {
        job.environment = *shared;
    } else if (const auto torch = torch_at_hand(job)) {
        job.environment = protect_own_libraries(job.system(), job.program, *torch, noted);
    } else {
        job.environment = noted;
    }
    Strings in_the_way = folders_in_way_of_binary(job, job.environment);
    std::ranges::copy(job.folders_in_the_way, std::back_inserter(in_the_way));
    for (const std::string& folder : in_the_way) {
        job.environment.remove_entry(library_path, folder);
        job.environment.append(dropped_record, folder);
    }
    job.adjustment = {before, job.environment.list(first_record), job.environment.list(dropped_record)};
}

Findings tell_of_adjustment(const Job& job) {
    Finding finding{library_own_first, Basis::advice,
                    "the profile's modules would have displaced libraries that the job brings, so "
                    "LD_LIBRARY_PATH was adjusted"};
    if (job.adjustment && !job.adjustment->put_first.empty()) {
        finding.evidence.push_back({"put_first", join(job.adjustment->put_first, ":")});
    }
    if (job.adjustment && !job.adjustment->dropped.empty()) {
        finding.evidence.push_back({"left_out", join(job.adjustment->dropped, ":")});
    }
    return finding.evidence.empty() ? Findings{} : Findings{{finding}};
}

Environment note_module_folders(const Job& job, Environment environment) {
    for (const std::string& folder : environment.list(first_record)) {
        environment.remove_entry(library_path, folder);
    }
    const Strings dropped = environment.list(dropped_record);
    const bool is_lent =
        !job.earlier.loan.modules.empty() && job.profile && job.profile->name == job.earlier.profile;
    for (auto folder = dropped.rbegin(); folder != dropped.rend(); ++folder) {
        const bool still_loaded = is_lent || module_of(job, join_path(*folder, "lib")).has_value();
        if (still_loaded && !contains(environment.list(library_path), *folder)) {
            environment.prepend(library_path, *folder);
        }
    }
    environment.unset(first_record);
    environment.unset(dropped_record);
    environment.unset(active_record);

    const Strings before = job.incoming.list(library_path);
    const Strings earlier = noted_folders(job.request.environment);
    Strings added = environment.list(library_path);
    std::erase_if(added, [&](const std::string& folder) {
        return contains(before, folder) && !contains(earlier, folder);
    });
    record(environment, added_record, added);
    return environment;
}

Strings noted_folders(const Environment& environment) {
    const Strings path = environment.list(library_path);
    const Strings dropped = environment.list(dropped_record);
    Strings folders = environment.list(added_record);
    std::erase_if(folders, [&](const std::string& folder) {
        return std::ranges::count(path, folder) > (contains(dropped, folder) ? 0 : 1) ||
               profile::is_shared_entry(environment, std::string(library_path), folder);
    });
    return folders;
}

void note_as_ours(Environment& environment, const Strings& folders) {
    for (const std::string& folder : folders) {
        environment.append(added_record, folder);
    }
}

bool has_module_folders(const Environment& environment) {
    const Strings path = environment.list(library_path);
    return environment.has(first_record) ||
           std::ranges::find_first_of(path, environment.list(added_record)) != path.end();
}

void freeze_module_folders(Environment& environment) {
    record(environment, added_record, noted_folders(environment));
    note_as_ours(environment, environment.list(first_record));
    environment.unset(first_record);
    environment.unset(dropped_record);
}

Environment protect_own_libraries(loader::System& system, const program::Program& program,
                                  const torch::Installation& torch, const Environment& environment) {
    return Protector(system, program, torch, environment).protect();
}

// Nothing else is taken off the path, since by now the job may count on any folder there.
Environment suit_active_torch(loader::System& system, const std::optional<torch::Installation>& torch,
                              Environment environment) {
    for (const std::string& folder : environment.list(active_record)) {
        Strings path = split(environment.get(library_path), ':', Empty::keep);
        erase_last(path, folder);  // an earlier one is the job's own
        record(environment, library_path, path);
        environment.remove_entry(first_record, folder);
    }
    // They are still ours, should the job restore a path that it has saved.
    note_as_ours(environment, environment.list(active_record));
    environment.unset(active_record);
    if (!torch) {
        return environment;
    }
    Environment frozen = environment;
    freeze_module_folders(frozen);
    const program::Program python;
    const Protector protector(system, python, *torch, frozen);
    if (const Environment suited = protector.put_own_first();
        suited.has(first_record) && protector.loads(suited)) {
        environment.set(library_path, suited.get(library_path));
        environment.set(active_record, suited.get(first_record));
        for (const std::string& folder : suited.list(first_record)) {
            environment.append(first_record, folder);
        }
    }
    return environment;
}

bool torch_loads(const Job& job, const torch::Installation& torch, const Environment& environment) {
    const Environment adjusted =
        protect_own_libraries(job.system(), job.program, torch, note_module_folders(job, environment));
    return torch::forecast(job.system(), torch, {}, job.program.environment(adjusted)).faults.empty();
}

}  // namespace torch_env::libraries
