// A host and its files as one run sees them. Each file is opened once and each folder listed once, so
// modelling again under another environment touches the file system only for what is new.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "loader/elf_file.hpp"
#include "loader/host.hpp"

namespace torch_env::loader {

class LibraryCache;
struct Remote;

struct Folder {
    enum class State { absent, listed, unlisted };  // unlisted: it may still let us open a name

    State state = State::absent;
    Strings names;  // sorted

    bool lists(std::string_view name) const;
    bool may_hold(std::string_view name) const { return state == State::unlisted || lists(name); }
    Strings starting_with(std::string_view prefix) const;
};

// Not for use by two threads at once. What it returns lives as long as it does.
class System {
  public:
    explicit System(Host host = Host::local()) : host_(std::move(host)) {}
    System(const System&) = delete;
    System& operator=(const System&) = delete;

    // Before any other use: from now on the host and its own libraries are another machine's. Other files
    // are read here, through `shared` if it is given, so that several machines cost one reading.
    void stand_for(std::shared_ptr<const Remote> remote, System* shared = nullptr);
    // Where libraries have been looked for.
    Strings searched_folders() const;

    const Host& host() const { return host_; }
    // For a task, whose limits Slurm sets only after we have looked.
    void limit_address_space(std::optional<std::uint64_t> bytes) { host_.address_limit = bytes; }
    // The host as a program that names this ld.so sees it.
    const Host& host_under(const std::string& loader_path);

    const ElfFile& file(const std::string& path);
    const Folder& folder(const std::string& path);
    // A folder's hwcaps subfolders and then itself, as far as they exist.
    const Strings& search_order(const Host& host, const std::string& path);
    const LibraryCache& cache(const Host& host);
    // The start of a text file; empty if it cannot be read.
    const std::string& text(const std::string& path, std::size_t limit = std::size_t{1} << 20U);
    // See constants_starting_with.
    const Strings& constants(const std::string& path, const std::string& prefix);
    // With links resolved, or as given if that fails.
    const std::string& real(const std::string& path);
    // For a report: without the ".." that $ORIGIN leaves in it.
    std::string tidy(const std::string& path);

    // The files that were last seen to define, between them, all that `file` refers to. Empty at first.
    std::vector<const ElfFile*>& providers_of(const ElfFile& file) { return providers_[&file]; }

  private:
    Host host_;
    std::shared_ptr<const Remote> remote_;
    System* shared_ = nullptr;
    std::map<std::string, Folder> remote_folders_;
    std::map<std::string, Host> other_hosts_;
    std::map<std::string, std::shared_ptr<const LibraryCache>> caches_;
    std::unordered_map<std::string, ElfFile> files_;
    std::unordered_map<std::string, const Folder*> folders_;
    std::map<std::pair<dev_t, ino_t>, Folder> listings_;
    std::unordered_map<const ElfFile*, std::vector<const ElfFile*>> providers_;
    std::map<const Host*, std::unordered_map<std::string, Strings>> search_orders_;
    std::map<std::pair<std::string, std::string>, Strings> constants_;
    std::unordered_map<std::string, std::string> texts_;
    std::unordered_map<std::string, std::string> real_paths_;
};

}  // namespace torch_env::loader
