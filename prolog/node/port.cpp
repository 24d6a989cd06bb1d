#include "node/port.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>

#include "wire/descriptor.hpp"

namespace torch_env::node {

bool port_is_taken(long port) {
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int reuse = 1;  // a connection that is only winding down does not count
    setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
    sockaddr_in any{};
    any.sin_family = AF_INET;
    any.sin_port = htons(static_cast<std::uint16_t>(port));
    return port <= UINT16_MAX && bind(probe.get(), reinterpret_cast<sockaddr*>(&any), sizeof any) != 0 &&
           errno == EADDRINUSE;
}

}  // namespace torch_env::node
