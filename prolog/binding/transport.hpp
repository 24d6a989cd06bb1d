// The transportation problem: meet demands from supplies at the least total cost.
#pragma once

#include <cstdint>
#include <vector>

namespace torch_env::binding {

using Cost = std::int64_t;

template <class T>
using Matrix = std::vector<std::vector<T>>;

// How much each consumer takes from each supplier, given costs[consumer][supplier] per unit. As much is
// moved as the smaller of the two totals.
Matrix<int> cheapest_transport(std::vector<int> demands, std::vector<int> supplies,
                               const Matrix<Cost>& costs);

}  // namespace torch_env::binding
