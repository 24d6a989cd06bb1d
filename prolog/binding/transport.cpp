// Successive shortest paths: each round moves units along the cheapest chain "A takes from X, B gives up X
// and takes from Y, ...", which keeps the total the least possible for what has been moved so far.
#include "binding/transport.hpp"

#include <algorithm>
#include <limits>
#include <optional>

namespace torch_env::binding {
namespace {

constexpr Cost unreached = std::numeric_limits<Cost>::max();

struct Label {
    Cost cost = unreached;
    std::optional<std::size_t> from;  // on the other side; none for the consumer that starts a chain
};

struct Chains {
    std::vector<Label> consumers;
    std::vector<Label> suppliers;
};

// Bellman-Ford, since giving a unit up has a negative cost.
Chains cheapest_chains(const std::vector<int>& demands, const Matrix<int>& taken, const Matrix<Cost>& costs) {
    Chains chains{std::vector<Label>(demands.size()), std::vector<Label>(costs.front().size())};
    std::vector<std::size_t> pending;
    for (std::size_t consumer = 0; consumer < demands.size(); ++consumer) {
        if (demands[consumer] > 0) {
            chains.consumers[consumer].cost = 0;
            pending.push_back(consumer);
        }
    }
    for (std::size_t next = 0; next < pending.size(); ++next) {
        const std::size_t consumer = pending[next];
        for (std::size_t supplier = 0; supplier < chains.suppliers.size(); ++supplier) {
            const Cost cost = chains.consumers[consumer].cost + costs[consumer][supplier];
            if (cost >= chains.suppliers[supplier].cost) {
                continue;
            }
            chains.suppliers[supplier] = {cost, consumer};
            for (std::size_t holder = 0; holder < demands.size(); ++holder) {
                if (taken[holder][supplier] > 0 &&
                    cost - costs[holder][supplier] < chains.consumers[holder].cost) {
                    chains.consumers[holder] = {cost - costs[holder][supplier], supplier};
                    pending.push_back(holder);
                }
            }
        }
    }
    return chains;
}

std::optional<std::size_t> cheapest_open_supplier(const Chains& chains, const std::vector<int>& supplies) {
    std::optional<std::size_t> best;
    for (std::size_t supplier = 0; supplier < supplies.size(); ++supplier) {
        const Cost to_beat = best ? chains.suppliers[*best].cost : unreached;
        if (supplies[supplier] > 0 && chains.suppliers[supplier].cost < to_beat) {
            best = supplier;
        }
    }
    return best;
}

}  // namespace

Matrix<int> cheapest_transport(std::vector<int> demands, std::vector<int> supplies,
                               const Matrix<Cost>& costs) {
    Matrix<int> taken(demands.size(), std::vector<int>(supplies.size()));
    while (!demands.empty()) {
        const Chains chains = cheapest_chains(demands, taken, costs);
        const auto last = cheapest_open_supplier(chains, supplies);
        if (!last) {
            break;
        }
        std::vector<int*> growing;
        std::vector<int*> shrinking{&supplies[*last]};
        for (auto supplier = last; supplier;) {
            const std::size_t consumer = chains.suppliers[*supplier].from.value_or(0);
            growing.push_back(&taken[consumer][*supplier]);
            supplier = chains.consumers[consumer].from;
            shrinking.push_back(supplier ? &taken[consumer][*supplier] : &demands[consumer]);
        }
        const int amount = **std::ranges::min_element(shrinking, {}, [](const int* units) { return *units; });
        std::ranges::for_each(growing, [amount](int* units) { *units += amount; });
        std::ranges::for_each(shrinking, [amount](int* units) { *units -= amount; });
    }
    return taken;
}

}  // namespace torch_env::binding
