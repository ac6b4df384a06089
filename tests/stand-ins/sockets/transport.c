/* Opens connections from a library, which a test names after the owner that it stands in for. */
#include <netinet/in.h>

int transport_connect(const struct sockaddr_in *address);

int transport_connect(const struct sockaddr_in *address)
{
    const int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    return connect(descriptor, (const struct sockaddr *)address, sizeof *address) ? -1 : descriptor;
}
