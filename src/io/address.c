#include "io/address.h"

#include <goro/context.h>

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct network networks[] = {
    {"tcp", AF_UNSPEC, SOCK_STREAM},         {"tcp4", AF_INET, SOCK_STREAM},
    {"tcp6", AF_INET6, SOCK_STREAM},         {"udp", AF_UNSPEC, SOCK_DGRAM},
    {"udp4", AF_INET, SOCK_DGRAM},           {"udp6", AF_INET6, SOCK_DGRAM},
    {"unix", AF_UNIX, SOCK_STREAM},          {"unixgram", AF_UNIX, SOCK_DGRAM},
    {"unixpacket", AF_UNIX, SOCK_SEQPACKET},
};

enum { PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

static const struct network *network_named(const char *name) {
    for (size_t i = 0; name && i < sizeof networks / sizeof *networks; i++) {
        if (!strcmp(name, networks[i].name)) return &networks[i];
    }
    return NULL;
}

static int parse_path(const char *path, struct endpoints *found) {
    struct endpoint *endpoint = &found->list[0];
    *endpoint = (struct endpoint){.local.sun_family = AF_UNIX};
    bool abstract = path[0] == '@';
    size_t size = strlen(path) + !abstract;
    if (!path[0]) return -EINVAL;
    if (size > sizeof endpoint->local.sun_path) return -ENAMETOOLONG;
    memcpy(endpoint->local.sun_path, path, size);
    if (abstract) endpoint->local.sun_path[0] = '\0';
    endpoint->length = (socklen_t)(PATH_OFFSET + size);
    found->count = 1;
    return 0;
}

static bool split(const char *address, struct query *query) {
    const char *host = address, *colon = strrchr(address, ':'), *host_end = colon;
    if (!colon) return false;
    bool bracketed = *host == '[';
    if (bracketed && (colon[-1] != ']' || ++host == --host_end)) return false;
    size_t length = (size_t)(host_end - host), service_size = strlen(colon + 1) + 1;
    if (length >= sizeof query->host || service_size > sizeof query->service) return false;
    memcpy(query->host, host, length);
    query->host[length] = '\0';
    memcpy(query->service, colon + 1, service_size);
    return !strpbrk(query->host, bracketed ? "[]" : "[]:");
}

// Returns the port, -ENOENT for the name of a service, or -EINVAL. The resolver must not see
// anything like a number, since it would take 65616 for 80.
static int parse_port(const char *service) {
    size_t length = strlen(service);
    if (strspn(service, "+- \t\n\v\f\r0123456789") < length) return -ENOENT;
    if (strspn(service, "0123456789") < length || length > 9) return -EINVAL;
    long port = strtol(service, NULL, 10);
    return port <= UINT16_MAX ? (int)port : -EINVAL;
}

// Says whether `host` is a numeric address, and adds it if it suits the network.
static bool add_numeric(struct endpoints *found, const char *host, int port) {
    struct endpoint endpoint;
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    struct sockaddr_in6 ipv6 = {.sin6_family = AF_INET6, .sin6_port = ipv4.sin_port};
    if (inet_pton(AF_INET, host, &ipv4.sin_addr) == 1) {
        endpoint = (struct endpoint){sizeof ipv4, .ipv4 = ipv4};
    } else if (inet_pton(AF_INET6, host, &ipv6.sin6_addr) == 1) {
        endpoint = (struct endpoint){sizeof ipv6, .ipv6 = ipv6};
    } else {
        return false;
    }
    int family = found->network->family;
    if (family == AF_UNSPEC || family == endpoint.any.sa_family) {
        found->list[found->count++] = endpoint;
    }
    return true;
}

static int find_by_host(goro_ctx *ctx, const char *address, enum purpose purpose,
                        struct endpoints *found) {
    struct query query = {0};
    if (!split(address, &query)) return -EINVAL;
    int port = parse_port(query.service);
    if (port == -EINVAL) return port;

    if (query.host[0]) {
        if (port < 0 || !add_numeric(found, query.host, port)) {
            return goro__endpoints_look_up(ctx, &query, purpose, found);
        }
        return found->count ? 0 : -EAFNOSUPPORT;
    }

    if (port < 0) {
        int error = goro__endpoints_look_up(ctx, &query, purpose, found);
        if (error) return error;
        port = ntohs(found->list[0].ipv4.sin_port); // IPv6 keeps it in the same place
        found->count = 0;
    }
    add_numeric(found, purpose == TO_LISTEN ? "::" : "127.0.0.1", port);
    add_numeric(found, purpose == TO_LISTEN ? "0.0.0.0" : "::1", port);
    return 0;
}

int goro__endpoints_find(goro_ctx *ctx, const char *network, const char *address,
                         enum purpose purpose, struct endpoints *found) {
    found->network = network_named(network);
    found->count = 0;
    if (!found->network) return -EAFNOSUPPORT;
    if (!address) return -EINVAL;
    int error = goro_ctx_err(ctx);
    if (error) return error;
    if (found->network->family == AF_UNIX) return parse_path(address, found);
    return find_by_host(ctx, address, purpose, found);
}

int goro_resolve(goro_ctx *ctx, const char *network, const char *address, goro_addr *addresses,
                 size_t capacity) {
    struct endpoints found;
    int error = goro__endpoints_find(ctx, network, address, TO_DIAL, &found);
    if (error) return error;
    size_t count = found.count < capacity ? found.count : capacity;
    for (size_t i = 0; i < count; i++) {
        addresses[i] = (goro_addr){.length = found.list[i].length};
        memcpy(&addresses[i].storage, &found.list[i].any, found.list[i].length);
    }
    return (int)count;
}

static struct endpoint endpoint_of(const goro_addr *address) {
    struct endpoint endpoint = {.local = {0}};
    endpoint.length = address->length;
    if (endpoint.length > sizeof endpoint.local) endpoint.length = sizeof endpoint.local;
    memcpy(&endpoint.local, &address->storage, endpoint.length);
    return endpoint;
}

int goro_addr_port(const goro_addr *address) {
    struct endpoint endpoint = endpoint_of(address);
    if (endpoint.any.sa_family == AF_INET) return ntohs(endpoint.ipv4.sin_port);
    return endpoint.any.sa_family == AF_INET6 ? ntohs(endpoint.ipv6.sin6_port) : 0;
}

char *goro_addr_text(const goro_addr *address, char text[GORO_ADDR_TEXT_SIZE]) {
    struct endpoint endpoint = endpoint_of(address);
    const struct in6_addr *ipv6 = &endpoint.ipv6.sin6_addr;
    int family = endpoint.any.sa_family, port = goro_addr_port(address);
    char host[INET6_ADDRSTRLEN], zone[12] = "";
    text[0] = '\0';
    if (family == AF_INET || (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(ipv6))) {
        const void *ipv4 = family == AF_INET ? (void *)&endpoint.ipv4.sin_addr : &ipv6->s6_addr[12];
        inet_ntop(AF_INET, ipv4, host, sizeof host);
        snprintf(text, GORO_ADDR_TEXT_SIZE, "%s:%d", host, port);
    } else if (family == AF_INET6) {
        inet_ntop(AF_INET6, ipv6, host, sizeof host);
        uint32_t scope = endpoint.ipv6.sin6_scope_id;
        if (scope) snprintf(zone, sizeof zone, "%%%u", scope);
        snprintf(text, GORO_ADDR_TEXT_SIZE, "[%s%s]:%d", host, zone, port);
    } else if (family == AF_UNIX && endpoint.length > PATH_OFFSET) {
        size_t size = endpoint.length - PATH_OFFSET;
        memcpy(text, endpoint.local.sun_path, size);
        text[size] = '\0';
        if (!text[0]) text[0] = '@';
    }
    return text;
}
