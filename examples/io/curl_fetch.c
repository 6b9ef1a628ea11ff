// curl_fetch URL...: fetches them all at once, and prints the status and size of each.
//
// curl_easy_perform blocks, and knows nothing of goro. The runtime notices and lets the other
// goroutines run. Each blocked call holds a thread, so the group limits how many there are.
#include "common.h"

#include <curl/curl.h>

enum { AT_ONCE = 100 };

static size_t count_bytes(char *data, size_t size, size_t count, void *total) {
    (void)data;
    *(size_t *)total += size * count;
    return size * count;
}

// libcurl calls this about once a second at least, and gives up unless it returns 0.
static int is_cancelled(void *ctx, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)a, (void)b, (void)c, (void)d;
    return goro_ctx_err(ctx) != 0;
}

// The first failure cancels the other transfers.
static int fetch(goro_ctx *ctx, const char *url) {
    if (goro_ctx_err(ctx)) return goro_ctx_err(ctx);
    CURL *curl = curl_easy_init();
    if (!curl) return complain(url, -ENOMEM);
    size_t size = 0;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); // as in any program with threads
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, count_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &size);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, ctx);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    if (result == CURLE_OK) {
        printf("%ld %zu %s\n", status, size, url);
    } else if (result != CURLE_ABORTED_BY_CALLBACK) {
        fprintf(stderr, "%s: %s\n", url, curl_easy_strerror(result));
    }
    return (int)result;
}
GORO_TASK(fetch, goro_ctx *, const char *);

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: curl_fetch URL...\n");
        return 2;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) return complain("libcurl", -ENOMEM);
    signal(SIGPIPE, SIG_IGN);

    goro_group *transfers = goro_group_new(NULL, AT_ONCE);
    defer(goro_group_end(transfers));
    for (int i = 1; i < argc; i++) {
        goro_group_go(transfers, fetch(goro_group_ctx(transfers), argv[i]));
    }
    return goro_group_wait(transfers) ? EXIT_FAILURE : EXIT_SUCCESS;
}
