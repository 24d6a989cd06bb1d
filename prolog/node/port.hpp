// Whether a TCP port of this node is free.
#pragma once

namespace torch_env::node {

// Binds it for a moment as a server would, and never listens.
bool port_is_taken(long port);

}  // namespace torch_env::node
