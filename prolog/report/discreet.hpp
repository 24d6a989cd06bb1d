// Keeps secrets out of what `why` and `report` pass on from a log, a script or another program.
#pragma once

#include <vector>

#include "core/environment.hpp"
#include "core/json.hpp"

namespace torch_env::report {

// Knows a secret by its variable, by its label (--token X, api_key=X, Bearer X) or by its shape (hf_...).
class Discreet {
  public:
    Discreet() = default;
    // `typed` is a script or a command line. What it labels as a secret is left out wherever it shows.
    explicit Discreet(std::vector<Environment> variables, std::string_view typed = "");

    std::string text(std::string text) const;
    // All of its strings.
    Json document(Json document) const;

  private:
    std::vector<Environment> variables_;
};

}  // namespace torch_env::report
