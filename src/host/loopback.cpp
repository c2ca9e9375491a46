// mpirun listens for its daemons on every interface even if all ranks are on one machine, and no setting stops that.
// So it is then started with this library preloaded, which stands in for `bind` and gives it loopback instead.
// Loaded in any other way, the library comes after the C library, whose own function is used.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/types.h"

namespace ttcpu {

[[gnu::visibility("default")]] int bind_to_loopback(int socket, const sockaddr* address, socklen_t bytes) asm("bind");

int bind_to_loopback(int socket, const sockaddr* address, socklen_t bytes) {
    const auto bind_to = [&](const void* place) { return int(syscall(SYS_bind, socket, place, bytes)); };
    const auto* const given = reinterpret_cast<const u8*>(address);
    if (bytes == sizeof(sockaddr_in) && address->sa_family == AF_INET) {
        auto place = read_as<sockaddr_in>(given);
        if (place.sin_addr.s_addr == htonl(INADDR_ANY)) place.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return bind_to(&place);
    }
    if (bytes == sizeof(sockaddr_in6) && address->sa_family == AF_INET6) {
        auto place = read_as<sockaddr_in6>(given);
        if (IN6_IS_ADDR_UNSPECIFIED(&place.sin6_addr)) place.sin6_addr = in6addr_loopback;
        return bind_to(&place);
    }
    return bind_to(address);
}

}  // namespace ttcpu
