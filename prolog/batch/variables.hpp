// A shell's variables, as far as they can be known before it runs.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "batch/value.hpp"
#include "core/environment.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {

using program::steers_python;

// Whether Slurm or a site's prolog is expected to set it, so that no reading rests on its value.
bool is_set_in_job(const std::string& name);

struct Variable {
    enum class Attribute : char { none, readonly, integer, unknown };
    enum class Shape : char { scalar, array, associative, unknown };

    Values items;  // none if it is unset; one that spreads if even that is not known
    Strings keys;  // of an associative array, as far as its items do not spread
    Shape shape = Shape::scalar;
    Attribute attribute = Attribute::none;
    std::optional<bool> exported = false;
    // Not set here, though the node might set it. Where the script allows for its absence, it is unset.
    bool is_presumed_unset = false;

    static Variable unknown() { return {{Value::any_words()}}; }
    // As $NAME gives it.
    Value value() const;
    std::size_t hash() const;
};

Variable either(const Variable& one, const Variable& other);

// A map whose copies share what they have not changed, and are compared without reading it. Each way through
// a script has its own.
class Table {
  public:
    static constexpr std::size_t width = 64;

    const Variable* find(const std::string& name) const;
    void set(const std::string& name, Variable variable);

    // Those that are not the same in both.
    Strings differences(const Table& other) const;
    Strings steering() const;
    // A cheap measure of the differences, in which the ones that steer Python weigh most. Zero if there are
    // none.
    int distance(const Table& other) const;
    std::size_t hash() const { return hash_; }
    // Leaves what both agree on.
    void merge(const Table& other);
    // What a shell that this one starts inherits.
    Table exported() const;

  private:
    struct Entry {
        Variable variable;
        std::size_t hash = 0;
    };
    using Bucket = std::map<std::string, std::shared_ptr<const Entry>>;
    using Hashes = std::array<std::size_t, width>;
    struct Buckets {
        std::array<std::shared_ptr<Bucket>, width> all;
        Hashes hashes{};
    };

    const Bucket& bucket(std::size_t index) const;
    const Hashes& hashes() const;

    std::shared_ptr<Buckets> buckets_;
    std::size_t hash_ = 0;
};

class Variables {
  public:
    // `on_node`: Slurm's variables are the job's own, and not the submitting shell's.
    Variables(Environment environment, bool on_node) : base_(std::move(environment)), on_node_(on_node) {}

    Variable get(const std::string& name) const;
    Value value(const std::string& name) const { return get(name).value(); }
    void set(const std::string& name, Variable variable) { own_.set(name, std::move(variable)); }
    // As a program or a module changes the environment.
    void apply(const Patch& patch);
    void forget_all();

    int distance(const Variables& other) const;
    std::size_t hash() const { return own_.hash(); }
    void merge(const Variables& other);
    Strings differences(const Variables& other) const { return own_.differences(other.own_); }
    // Those that the script has touched.
    Strings changed() const { return own_.differences({}); }
    Strings changed_and_steering() const { return own_.steering(); }
    // What a program gets for it.
    std::optional<Value> passed_on(const std::string& name) const;

    // What a shell that this one starts begins with.
    Variables for_child() const;
    // Under srun, Slurm's variables change.
    void enter_step();
    bool is_on_node() const { return on_node_; }

  private:
    Environment base_;
    Table own_;
    bool on_node_;
    bool is_forgotten_ = false;
};

}  // namespace torch_env::batch
