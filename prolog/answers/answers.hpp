// What the plugin is told on each of its occasions: in a client, in a task, and after one.
#pragma once

#include "step/step.hpp"

namespace torch_env::answers {

// `options` says whether the job's own could be read into `request`.
void answer(const protocol::Question& question, Request request, const Result<void>& options,
            const step::Send& send);

}  // namespace torch_env::answers
