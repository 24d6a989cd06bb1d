#include "loader/process.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "loader/symbol_table.hpp"

namespace torch_env::loader {
namespace {

using Kind = LoadFailure::Kind;

void add_once(std::vector<std::size_t>& list, std::size_t index) {
    if (std::find(list.begin(), list.end(), index) == list.end()) {
        list.push_back(index);
    }
}

std::uint64_t mapped_size(const ElfFile& file) {
    const Segment& last = file.segments.back();
    return last.address + last.memory_size - file.segments.front().address;
}

// Each object after those that it needs, which is the order of relocation.
void visit_dependencies_first(const std::vector<Object>& objects, std::size_t index, std::vector<bool>& seen,
                              std::vector<std::size_t>& order) {
    if (!seen[index]) {
        seen[index] = true;
        for (const std::size_t dependency : objects[index].dependencies) {
            visit_dependencies_first(objects, dependency, seen, order);
        }
        order.push_back(index);
    }
}

// The first reference that ld.so would fail on while loading `file`. Any provider in `scope` will do, so its
// order affects only the time taken.
std::optional<SymbolReference> first_unbound(System& system, const ElfFile& file,
                                             std::vector<const ElfFile*> scope, bool lazy) {
    std::vector<const ElfFile*>& known = system.providers_of(file);
    const auto in_scope = [&scope](const ElfFile* provider) {
        return std::find(scope.begin(), scope.end(), provider) != scope.end();
    };
    if (!known.empty() && std::all_of(known.begin(), known.end(), in_scope)) {
        return std::nullopt;
    }

    // Each provider moves to the front when it is first used, since a few of them define nearly everything.
    auto providers_end = scope.begin();
    std::vector<SymbolReference> unbound;
    for (const SymbolReference& reference : file.symbols->references()) {
        const auto provider = std::ranges::find_if(
            scope, [&reference](const ElfFile* candidate) { return candidate->symbols->defines(reference); });
        if (provider == scope.end()) {
            unbound.push_back(reference);
        } else if (provider >= providers_end) {
            std::rotate(providers_end++, provider, provider + 1);
        }
    }
    if (unbound.empty()) {
        known.assign(scope.begin(), providers_end);
        return std::nullopt;
    }

    using Use = SymbolTable::Use;
    const std::vector<Use> uses = file.symbols->uses();
    for (const Use fatal : {Use::at_load, Use::on_call}) {
        for (const SymbolReference& reference : unbound) {
            if (uses[reference.index] == fatal && (fatal == Use::at_load || !lazy || file.binds_now)) {
                return reference;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::string LoadFailure::message() const {
    const std::string user = needed_by ? needed_by->path : "";
    const std::string file = library ? library->path : name;
    if (kind == Kind::symbol) {
        return fmt::format("{}: undefined symbol: {}{}{}", user, symbol, version.empty() ? "" : ", version ",
                           version);
    }
    if (kind == Kind::version) {
        return fmt::format("{}: version `{}' not found (required by {})", file, version, user);
    }
    return fmt::format("{}: cannot be loaded", kind == Kind::broken ? file : name);
}

Process::Process(System& system, const Environment& environment, std::string directory, Scrutiny scrutiny)
    : system_(&system), host_(&system.host()), scrutiny_(scrutiny), directory_(std::move(directory)) {
    for (const char* name : {"LD_LIBRARY_PATH", "LD_PRELOAD", "LD_BIND_NOW", "GLIBC_TUNABLES"}) {
        environment_.set(name, environment.get(name));
    }
}

std::optional<std::size_t> Process::find(const std::string& name) const {
    const auto found = names_.find(name);
    return found == names_.end() ? std::nullopt : std::optional(found->second);
}

std::size_t Process::add(const Library& library, const std::string& name, std::optional<std::size_t> loader) {
    const std::size_t index = objects_.size();
    objects_.push_back({library, name, parent_path(library.path), loader, {}});
    for (const std::string& known_as : {name, library.path, library.file->soname}) {
        if (!known_as.empty()) {
            names_.emplace(known_as, index);
        }
    }
    return index;
}

std::vector<Place> Process::places_for(std::size_t requester) const {
    std::vector<Place> places;
    const auto add_path = [&](const Object& object, const std::optional<std::string>& list, Rule rule) {
        for (std::string& folder :
             expand_search_path(list.value_or(""), ":", object.origin, directory_, *host_)) {
            places.push_back({std::move(folder), rule, object.path});
        }
    };
    const Object& object = objects_[requester];
    if (!object.file->runpath) {
        for (std::size_t index = requester; index != 0; index = objects_[index].loader.value_or(0)) {
            add_path(objects_[index], objects_[index].file->rpath, Rule::rpath);
        }
        add_path(objects_.front(), objects_.front().file->rpath, Rule::rpath);
    }
    places.insert(places.end(), library_path_.begin(), library_path_.end());
    add_path(object, object.file->runpath, Rule::runpath);
    return places;
}

std::optional<Kind> Process::mapping_fault(const ElfFile& file) const {
    if (!file.usable() || file.is_program) {
        return Kind::broken;
    }
    const auto misplaced = [this](const Segment& segment) {
        return (segment.address - segment.offset) % host_->page_size != 0;
    };
    if (std::ranges::any_of(file.segments, misplaced)) {
        return Kind::alignment;
    }
    if (file.on_noexec_mount) {
        return Kind::noexec;
    }
    if (host_->address_limit && mapped_bytes() + mapped_size(file) > *host_->address_limit) {
        return Kind::address_space;
    }
    // From 2.41 the stack can be made executable only while the program starts.
    if (file.executable_stack && !global_scope_.empty() && host_->glibc >= Version{{2, 41}} &&
        !contains(environment_.get("GLIBC_TUNABLES"), "glibc.rtld.execstack=2") &&
        std::ranges::none_of(objects_, [](const Object& object) { return object.file->executable_stack; })) {
        return Kind::executable_stack;
    }
    return std::nullopt;
}

std::uint64_t Process::mapped_bytes() const {
    std::uint64_t bytes = 0;
    for (const Object& object : objects_) {
        bytes += mapped_size(*object.file);
    }
    return bytes;
}

tl::expected<std::size_t, LoadFailure> Process::load(const std::string& name, std::size_t requester,
                                                     bool inherits) {
    if (const auto loaded = find(name)) {
        return *loaded;
    }
    std::vector<Place> places;
    SearchResult result;
    if (contains(name, "/")) {
        const std::string path =
            join_path(directory_, expand_tokens(name, objects_[requester].origin, *host_));
        const Library library{path, &system_->file(path), {parent_path(path), Rule::path}};
        if (library.file->ends_search()) {
            result.found = library;
        } else {
            result.passed_over = {library};
        }
    } else {
        places = places_for(requester);
        result = search(*system_, *host_, places, name, objects_[requester].file->skips_default_folders);
    }

    LoadFailure failure{.name = name, .needed_by = objects_[requester], .library = result.found};
    if (!result.found) {
        failure.passed_over = std::move(result.passed_over);
        failure.searched = std::move(places);
        return tl::unexpected(std::move(failure));
    }
    for (std::size_t index = 1; index < objects_.size(); ++index) {
        if (objects_[index].same_file(*result.found)) {
            names_.emplace(name, index);
            return index;
        }
    }
    const auto fault = mapping_fault(*result.found->file);
    if (fault && (*fault == Kind::broken || scrutiny_ != Scrutiny::tolerant)) {
        failure.kind = *fault;
        failure.bytes = *fault == Kind::address_space ? mapped_bytes() + mapped_size(*result.found->file) : 0;
        return tl::unexpected(std::move(failure));
    }
    return add(*result.found, name, inherits ? std::optional(requester) : std::nullopt);
}

// Breadth first, which is also the order of the group's symbol scope.
std::optional<LoadFailure> Process::load_dependencies(Indexes& group, std::size_t first_new) {
    for (std::size_t next = 0; next < group.size(); ++next) {
        const std::size_t index = group[next];
        for (const std::string& name : objects_[index].file->needed) {
            if (index < first_new) {
                break;  // an earlier call has loaded them
            }
            const auto dependency = load(expand_tokens(name, objects_[index].origin, *host_), index, true);
            if (dependency) {
                objects_[index].dependencies.push_back(*dependency);
            } else if (scrutiny_ != Scrutiny::tolerant) {
                return dependency.error();
            } else if (!contains(absent_, name)) {
                absent_.push_back(name);
            }
        }
        for (const std::size_t dependency : objects_[index].dependencies) {
            add_once(group, dependency);
        }
    }
    return std::nullopt;
}

std::optional<LoadFailure> Process::check_versions(const Object& object) const {
    for (const VersionNeed& need : object.file->version_needs) {
        const auto provider = find(need.file);
        if (!provider || need.weak) {
            continue;
        }
        // A library with no versions at all draws only a warning.
        const Strings& defined = objects_[*provider].file->versions;
        if (!defined.empty() && !contains(defined, need.name)) {
            return LoadFailure{.kind = Kind::version,
                               .name = need.file,
                               .needed_by = object,
                               .library = objects_[*provider],
                               .version = need.name};
        }
    }
    return std::nullopt;
}

std::optional<LoadFailure> Process::check_symbols(const Object& object, const Indexes& group,
                                                  bool lazy) const {
    Indexes scope = object.dependencies;
    for (const Indexes* more : {&global_scope_, &group}) {
        for (const std::size_t index : *more) {
            add_once(scope, index);
        }
    }
    std::vector<const ElfFile*> files;
    for (const std::size_t index : scope) {
        files.push_back(objects_[index].file);
    }
    const auto unbound = first_unbound(*system_, *object.file, std::move(files), lazy);
    if (!unbound) {
        return std::nullopt;
    }
    LoadFailure failure{.kind = Kind::symbol,
                        .name = std::string(unbound->version_file),
                        .needed_by = object,
                        .version = std::string(unbound->version),
                        .symbol = std::string(unbound->name)};
    if (const auto provider = find(failure.name)) {
        failure.library = objects_[*provider];
    }
    for (const std::size_t index : object.dependencies) {
        failure.suspects.push_back(objects_[index]);
    }
    return failure;
}

std::optional<LoadFailure> Process::link(Indexes& group, std::size_t first_new, bool lazy) {
    std::optional<LoadFailure> failure = load_dependencies(group, first_new);
    for (const std::size_t index : group) {
        if (!failure && index >= first_new && scrutiny_ != Scrutiny::tolerant) {
            failure = check_versions(objects_[index]);
        }
    }
    Indexes order;
    std::vector<bool> seen(objects_.size());
    for (auto index = group.rbegin(); index != group.rend(); ++index) {
        visit_dependencies_first(objects_, *index, seen, order);
    }
    for (const std::size_t index : order) {
        if (!failure && index >= first_new && scrutiny_ == Scrutiny::symbols) {
            failure = check_symbols(objects_[index], group, lazy && environment_.get("LD_BIND_NOW").empty());
        }
    }
    return failure;
}

// One that cannot be loaded is ignored, with a message.
void Process::load_preloads(Indexes& group) {
    std::string list = fmt::format("{} ", environment_.get("LD_PRELOAD"));
    for (const std::string& line : split_lines(system_->text(host_->preload_file))) {
        list += replace_all(line.substr(0, line.find('#')), "\t", " ") + ' ';
    }
    for (const std::string& name : split(replace_all(list, ":", " "), ' ')) {
        if (const auto index = load(name, 0, true); index && *index > 1) {
            objects_[*index].place = {objects_[*index].origin, Rule::preload, name};
            add_once(group, *index);
        }
    }
}

std::optional<LoadFailure> Process::start(const std::string& executable) {
    // The kernel resolves the program's links, and no library's.
    const std::string& path = system_->real(join_path(directory_, executable));
    const Library program{path, &system_->file(path), {parent_path(path), Rule::program}};
    if (!program.file->usable()) {
        return LoadFailure{.kind = Kind::broken, .name = executable, .library = program};
    }
    add(program, "", std::nullopt);
    const std::string& loader_path = program.file->interpreter;
    host_ = &system_->host_under(loader_path);
    if (const ElfFile& loader = system_->file(loader_path); loader.usable()) {
        add({loader_path, &loader, {parent_path(loader_path), Rule::default_folder}}, loader_path,
            std::nullopt);
    }
    library_path_ = library_path_places(environment_, objects_.front().origin, directory_, *host_);

    Indexes group = {0};
    load_preloads(group);
    auto failure = link(group, 0, true);
    global_scope_ = group;
    return failure;
}

std::optional<LoadFailure> Process::open(const std::string& name, OpenMode mode, std::size_t caller) {
    const std::size_t first_new = objects_.size();
    // The caller's search path finds this one file, and is not handed down to what the file needs.
    const auto root = load(name, caller, false);
    if (!root) {
        return root.error();
    }
    Indexes group = {*root};
    if (auto failure = link(group, first_new, mode.lazy)) {
        objects_.resize(first_new);
        std::erase_if(names_, [first_new](const auto& entry) { return entry.second >= first_new; });
        return failure;
    }
    for (const std::size_t index : mode.global ? group : Indexes{}) {
        add_once(global_scope_, index);
    }
    return std::nullopt;
}

}  // namespace torch_env::loader
