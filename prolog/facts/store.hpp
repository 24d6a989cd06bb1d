// The folder of node facts:
//
//   nodes/NAME@KIND@TIME   empty; so one listing tells the kind of every node, and nodes need no lock
//   kinds/KIND.json        named by a digest of the content, which also shows damage
//   systems/SYSTEM.json    likewise
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "core/result.hpp"
#include "facts/kind.hpp"

namespace torch_env::facts {

struct Entry {
    std::string kind;
    long time = 0;  // when it was gathered, in seconds since 1970
};

class Store {
  public:
    explicit Store(std::string folder) : folder_(std::move(folder)) {}

    // By node. Empty if the folder is missing.
    std::unordered_map<std::string, Entry> entries() const;
    // Read once, and kept as long as the store.
    const Result<Kind>& kind(const std::string& id);

    // `document` is what `torch-env node --json` prints. Writes nothing if the store already says the same.
    Result<void> save(const std::string& node, const Json& document);
    // Removes the kinds and systems that no node has, but for the latest, which a node may be about to name.
    void prune();

  private:
    Result<Json> read(const std::string& subfolder, const std::string& id) const;
    Result<std::string> write(const std::string& subfolder, const Json& content, bool renews = false) const;
    Result<Kind> read_kind(const std::string& id);

    std::string folder_;
    std::map<std::string, Result<Kind>> kinds_;
    std::map<std::string, std::shared_ptr<const loader::Remote>> systems_;
    std::optional<std::multimap<std::string, std::string>> files_;  // by node, as first listed for saving
};

}  // namespace torch_env::facts
