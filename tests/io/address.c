// Nothing here opens a socket, and the only name that is looked up is localhost.
#include "support.h"

#include "../support/wrap.h"
#include "io/address.h"

#include <netdb.h>
#include <stdatomic.h>

// Stands between goro and the system's resolver. A lookup of "slow" blocks its thread until a byte
// comes through this pipe, and "missing" is unknown.
static int gate[2];
static atomic_int at_gate;

WRAP(int, getaddrinfo, const char *name, const char *service, const struct addrinfo *req,
     struct addrinfo **pai) {
    if (name && !strcmp(name, "missing")) return EAI_NONAME;
    if (name && !strcmp(name, "slow")) {
        at_gate++;
        CHECK_EQ(read(gate[0], &(char){0}, 1), 1);
        name = "127.0.0.1";
    }
    return real_getaddrinfo(name, service, req, pai);
}

static const char *resolved(const char *network, const char *address) {
    static char text[GORO_ADDR_TEXT_SIZE];
    goro_addr found;
    CHECK_EQ(goro_resolve(NULL, network, address, &found, 1), 1);
    return goro_addr_text(&found, text);
}

static int error_for(const char *network, const char *address) {
    return goro_resolve(NULL, network, address, &(goro_addr){0}, 1);
}

TEST_PLAIN_ONCE(addresses_are_read_and_written) {
    CHECK_STR(resolved("tcp", "127.1.2.3:65535"), "127.1.2.3:65535");
    CHECK_STR(resolved("udp", "[0::0:1]:080"), "[::1]:80");
    CHECK_STR(resolved("tcp", "[::ffff:127.0.0.1]:1"), "127.0.0.1:1");
    CHECK_STR(resolved("tcp", "[fe80::1%1]:2"), "[fe80::1%1]:2");
    CHECK_STR(resolved("tcp", ":7"), "127.0.0.1:7");
    CHECK_STR(resolved("tcp6", ":"), "[::1]:0");
    CHECK_STR(resolved("tcp4", "localhost:9"), "127.0.0.1:9");
    CHECK_STR(resolved("unix", "some/path"), "some/path");
    CHECK_STR(resolved("unixgram", "@name"), "@name");
    CHECK_STR(goro_addr_text(&(goro_addr){0}, (char[GORO_ADDR_TEXT_SIZE]){"x"}), "");
}

TEST_ONCE(a_service_may_be_named) {
    if (!getservbyname("http", "tcp")) SKIP("needs /etc/services");
    CHECK_STR(resolved("tcp", "127.0.0.1:http"), "127.0.0.1:80");
    CHECK_STR(resolved("tcp6", ":http"), "[::1]:80");
}

TEST_ONCE(a_listener_without_a_host_takes_every_address) {
    struct endpoints found;
    CHECK_EQ(goro__endpoints_find(NULL, "tcp", ":5", TO_LISTEN, &found), 0);
    CHECK_EQ(found.count, 2);
    CHECK_EQ(found.list[0].any.sa_family, AF_INET6);
    CHECK(IN6_IS_ADDR_UNSPECIFIED(&found.list[0].ipv6.sin6_addr));
    CHECK_EQ(found.list[1].ipv4.sin_addr.s_addr, INADDR_ANY);
}

TEST_ONCE(bad_addresses_are_errors) {
    const char *malformed[] = {
        NULL,
        "",
        "localhost",
        "::1:80",
        "[::1]",
        "[::1:80",
        "[:80",
        "[]:80",
        "::1]:80",
        "[::1]x:80",
        "localhost:65536",
        "localhost:-1",
        "localhost: 1",
        ":+1",
        ":99999999999999999999",
    };
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        if (error_for("tcp", malformed[i]) != -EINVAL) FAIL("number %zu was accepted", i);
    }
    char overlong[400] = "";
    memset(overlong, 'a', 300);
    CHECK_EQ(error_for("unix", overlong), -ENAMETOOLONG);
    overlong[298] = ':';
    CHECK_EQ(error_for("tcp", overlong), -EINVAL);
    CHECK_EQ(error_for("unix", ""), -EINVAL);
    CHECK_EQ(error_for("smoke", ":1"), -EAFNOSUPPORT);
    CHECK_EQ(error_for(NULL, ":1"), -EAFNOSUPPORT);
    CHECK_EQ(error_for("tcp4", "[::1]:1"), -EAFNOSUPPORT);
    CHECK_EQ(error_for("tcp", "missing:1"), -ENXIO);
}

static void look_up_directly(pending result) {
    struct addrinfo *entries;
    int status = getaddrinfo("localhost", "80", NULL, &entries);
    if (!status) freeaddrinfo(entries);
    goro_send(result, status);
}
GORO_FUNC(look_up_directly, pending);

TEST_ONCE(getaddrinfo_runs_on_the_default_stack) {
    pending result = goro_make(long, 1);
    go(look_up_directly(result));
    CHECK_EQ(result_of(result), 0);
}

static void resolve_slowly(goro_ctx *ctx, pending result) {
    goro_send(result, goro_resolve(ctx, "tcp", "slow:1", &(goro_addr){0}, 1));
}
GORO_FUNC(resolve_slowly, goro_ctx *, pending);

TEST_PLAIN(a_slow_lookup_holds_no_processor_and_can_be_cancelled) {
    CHECK_EQ(pipe(gate), 0);
    goro_ctx *ctx = goro_with_cancel(NULL);
    pending cancelled = goro_make(long, 1), answered = goro_make(long, 1);
    go(resolve_slowly(ctx, cancelled));
    go(resolve_slowly(NULL, answered));
    while (at_gate < 2) {
        goro_sleep(100 * GORO_US);
    }
    CHECK_STR(resolved("tcp4", "localhost:1"), "127.0.0.1:1");
    goro_ctx_end(ctx);
    CHECK_EQ(result_of(cancelled), -ECANCELED);
    CHECK_EQ(write(gate[1], "go", 2), 2);
    CHECK_EQ(result_of(answered), 1);
    CHECK_EQ(goro_shutdown(GORO_MINUTE, NULL, NULL), 0);
}
