#include "batch/variables.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace torch_env::batch {
namespace {

constexpr int weight_of_steering = 16;

// Sites' prologs set these on the node, some of them after our last look.
bool is_set_by_node(const std::string& name) {
    const auto has_word = [&name](const char* word) {
        return contains(name, word) && contains(split(name, '_'), word);
    };
    return contains(name, "TMP") || has_word("TEMP") || has_word("LOCAL") || contains(name, "LSCRATCH") ||
           contains(name, "JOBSCRATCH");
}

bool is_set_by_slurm(const std::string& name) {
    return name.starts_with("SLURM") || name.ends_with("_VISIBLE_DEVICES");
}

bool is_set_by_mpi(const std::string& name) {
    return contains(name, "_COMM_WORLD_") || name.starts_with("PMI") || name.starts_with("MPI_LOCAL");
}

// By these a script may learn that it runs in a job, or under a launcher.
bool may_tell_of_job(const std::string& name) {
    static const Strings parts =
        split("SCRATCH JOB RANK NODE WORLD MASTER SRUN PBS MPI PMI GPU ENVIRONMENT", ' ');
    return std::ranges::any_of(parts, [&name](const std::string& part) { return contains(name, part); });
}

// The shell's own, which change by themselves or differ between machines.
bool is_kept_by_shell(const std::string& name) {
    static const Strings listed = split(
        "RANDOM SRANDOM SECONDS LINENO EPOCHSECONDS EPOCHREALTIME UID EUID PPID GROUPS _ SHLVL PIPESTATUS "
        "FUNCNAME HOSTNAME HOSTTYPE MACHTYPE SHELLOPTS DIRSTACK $ !",
        ' ');
    // Every read of a variable asks this.
    static const std::unordered_set<std::string_view> names(listed.begin(), listed.end());
    return name.starts_with("BASH") ? !is_one_of(name, "BASH_ENV BASH_SOURCE BASH_VERSION")
                                    : names.contains(name);
}

std::size_t mixed(std::size_t hash, std::size_t more) {
    hash = (hash ^ more) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29U);
}

std::size_t bucket_by_hash(const std::string& name) {
    return 1 + std::hash<std::string>()(name) % (Table::width - 1);
}

}  // namespace

bool is_set_in_job(const std::string& name) {
    return is_set_by_node(name) || name == "HOSTNAME" ||
           (is_set_by_slurm(name) && name != "SLURM_SUBMIT_DIR");
}

Value Variable::value() const {
    if (items.empty()) {
        return {};
    }
    if (shape == Shape::associative || (items[0].spreads && (items.size() > 1 || !items[0].may_vanish()))) {
        return Value::unknown();
    }
    Value first = items[0];
    first.spreads = false;
    return first;
}

std::size_t Variable::hash() const {
    std::size_t hash = 1;
    for (const Value& item : items) {
        hash = mixed(
            mixed(hash, std::hash<std::string>()(item.raw())),
            static_cast<std::size_t>(item.hint()) * 4 + (item.spreads ? 2 : 0) + (item.hides_syntax ? 1 : 0));
    }
    for (const std::string& key : keys) {
        hash = mixed(hash, std::hash<std::string>()(key));
    }
    hash = mixed(mixed(hash, static_cast<std::size_t>(shape)), static_cast<std::size_t>(attribute));
    return mixed(hash, (!exported ? 4 : *exported ? 2 : 0) + (is_presumed_unset ? 1 : 0));
}

Variable either(const Variable& one, const Variable& other) {
    const bool is_readonly =
        one.attribute == Variable::Attribute::readonly || other.attribute == Variable::Attribute::readonly;
    Variable common{
        .shape = one.shape == other.shape ? one.shape : Variable::Shape::unknown,
        .attribute = one.attribute == other.attribute ? one.attribute
                     : is_readonly                    ? Variable::Attribute::readonly
                                                      : Variable::Attribute::unknown,
        .exported = one.exported == other.exported ? one.exported : std::nullopt,
    };
    if (one.keys == other.keys) {
        common.keys = one.keys;
        common.items = either(one.items, other.items);
    } else {
        common.items = {Value::any_words()};
    }
    return common;
}

const Table::Bucket& Table::bucket(std::size_t index) const {
    static const Bucket none;
    return buckets_ && buckets_->all[index] ? *buckets_->all[index] : none;
}

const Table::Hashes& Table::hashes() const {
    static constexpr Hashes none{};
    return buckets_ ? buckets_->hashes : none;
}

const Variable* Table::find(const std::string& name) const {
    if (!buckets_) {
        return nullptr;
    }
    // Quicker than asking whether it steers.
    for (const std::size_t index : {bucket_by_hash(name), std::size_t{0}}) {
        if (const auto found = bucket(index).find(name); found != bucket(index).end()) {
            return &found->second->variable;
        }
    }
    return nullptr;
}

void Table::set(const std::string& name, Variable variable) {
    const std::size_t index = steers_python(name) ? 0 : bucket_by_hash(name);
    const std::size_t hash = mixed(variable.hash(), std::hash<std::string>()(name));
    if (const auto found = bucket(index).find(name);
        found != bucket(index).end() && found->second->hash == hash) {
        return;  // and stays shared
    }
    if (buckets_.use_count() != 1) {
        buckets_ = buckets_ ? std::make_shared<Buckets>(*buckets_) : std::make_shared<Buckets>();
    }
    std::shared_ptr<Bucket>& own = buckets_->all[index];
    if (own.use_count() != 1) {
        own = std::make_shared<Bucket>(bucket(index));
    }
    std::shared_ptr<const Entry>& entry = (*own)[name];
    const std::size_t difference = hash - (entry ? entry->hash : 0);
    buckets_->hashes[index] += difference;
    hash_ += difference;
    entry = std::make_shared<const Entry>(Entry{std::move(variable), hash});
}

Strings Table::differences(const Table& other) const {
    Strings names;
    for (std::size_t index = 0; hash_ != other.hash_ && index < width; ++index) {
        if (hashes()[index] == other.hashes()[index]) {
            continue;
        }
        const Bucket& own = bucket(index);
        const Bucket& others = other.bucket(index);
        for (const auto& [name, entry] : own) {
            const auto found = others.find(name);
            if (found == others.end() || found->second->hash != entry->hash) {
                names.push_back(name);
            }
        }
        for (const auto& [name, entry] : others) {
            if (!own.contains(name)) {
                names.push_back(name);
            }
        }
    }
    return names;
}

Strings Table::steering() const {
    Strings names;
    for (const auto& entry : bucket(0)) {
        names.push_back(entry.first);
    }
    return names;
}

int Table::distance(const Table& other) const {
    if (hash_ == other.hash_) {
        return 0;
    }
    const Hashes& own = hashes();
    const Hashes& others = other.hashes();
    return std::inner_product(own.begin() + 1, own.end(), others.begin() + 1,
                              own[0] == others[0] ? 0 : weight_of_steering, std::plus{}, std::not_equal_to{});
}

void Table::merge(const Table& other) {
    for (const std::string& name : differences(other)) {
        const Variable* const own = find(name);
        const Variable* const others = other.find(name);
        set(name, either(own != nullptr ? *own : Variable{}, others != nullptr ? *others : Variable{}));
    }
}

Table Table::exported() const {
    Table child;
    for (const std::string& name : differences({})) {
        if (const Variable& variable = *find(name); variable.exported != false) {
            child.set(name, variable.exported ? variable : Variable::unknown());
        }
    }
    return child;
}

Variable Variables::get(const std::string& name) const {
    if (is_kept_by_shell(name)) {
        const bool is_word = is_one_of(name, "RANDOM SECONDS UID HOSTNAME $");
        return {.items = {is_word ? Value::unknown(Value::Hint::word) : Value::any_words()},
                .exported = base_.has(name)};
    }
    if (const Variable* const own = own_.find(name)) {
        return *own;
    }
    const std::optional<std::string> given = base_.find(name);
    Variable variable = Variable::unknown();
    const bool is_of_node = is_set_by_node(name);
    if (is_forgotten_) {
        variable.exported.reset();
    } else if (!on_node_ && is_one_of(name, "SLURM_JOB_ID SLURM_JOBID SLURM_NNODES SLURM_JOB_NUM_NODES")) {
        variable = {.items = {Value::unknown(Value::Hint::positive)}, .exported = true};
    } else if (is_of_node && (!given || name == "TMPDIR")) {
        variable.items[0] = Value::unknown(Value::Hint::elsewhere);
        variable.items[0].spreads = true;
        variable.exported = given.has_value();
    } else if (is_of_node || (!on_node_ && is_set_in_job(name))) {
        variable.exported = given.has_value();
    } else if (given) {
        variable = {.items = {*given}, .exported = true};
    } else if (steers_python(name)) {
        variable = {};
    } else {
        variable.is_presumed_unset = !is_set_by_mpi(name);
        variable.items[0] = Value::unknown(may_tell_of_job(name) ? Value::Hint::none : Value::Hint::unset);
        variable.items[0].spreads = true;
    }
    return variable;
}

std::optional<Value> Variables::passed_on(const std::string& name) const {
    const Variable* const own = own_.find(name);
    if (own == nullptr) {
        return base_.find(name);
    }
    const bool is_array = own->shape == Variable::Shape::array || own->shape == Variable::Shape::associative;
    if (own->exported == false || own->items.empty() || own->is_presumed_unset || is_array) {
        return std::nullopt;
    }
    const bool is_sure = own->exported && own->shape == Variable::Shape::scalar && !own->items[0].spreads;
    return is_sure ? own->items[0] : Value::any_words();
}

void Variables::apply(const Patch& patch) {
    for (const auto& [name, text] : patch) {
        set(name, text ? Variable{.items = {Value::from_shown(*text)}, .exported = true} : Variable{});
    }
}

void Variables::forget_all() {
    own_ = {};
    is_forgotten_ = true;
}

int Variables::distance(const Variables& other) const {
    return own_.distance(other.own_) + (is_forgotten_ != other.is_forgotten_ ? weight_of_steering : 0);
}

void Variables::merge(const Variables& other) {
    if (is_forgotten_ != other.is_forgotten_) {
        return forget_all();
    }
    for (const std::string& name : differences(other)) {
        set(name, either(get(name), other.get(name)));
    }
}

Variables Variables::for_child() const {
    Variables child = *this;
    child.own_ = {};
    for (const std::string& name : changed()) {
        const std::optional<Value> value = passed_on(name);
        if (value) {
            child.set(name,
                      {.items = {*value}, .exported = value->spreads ? std::nullopt : std::optional(true)});
        } else if (base_.has(name)) {
            child.set(name, {});
        }
    }
    return child;
}

void Variables::enter_step() {
    on_node_ = false;
    for (const std::string& name : changed()) {
        if (name.starts_with("SLURM") && !steers_python(name) && passed_on(name)) {
            set(name, {.items = {Value::any_words()}, .exported = true});
        }
    }
}

}  // namespace torch_env::batch
