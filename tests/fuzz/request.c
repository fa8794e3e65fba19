/* Sends bytes to a viewer of its own, on loopback. A '$' among them stands for the token. */
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/pipeline/saved_bake.h"
#include "coordinator/viewer/viewer.h"

static struct saved_bake bake;
static struct warnings no_warnings;
static struct sockaddr_in address;
static const char *token;

static void start(void)
{
    struct error error;
    struct viewer *viewer = viewer_start("0", "fuzz", NULL, &error);
    if (!viewer || !saved_bake_load("tests/archive/format1.h5", &bake, &error))
        abort();
    viewer_show(viewer, &(struct viewer_scene){saved_bake_view(&bake), .warnings = &no_warnings});
    viewer_set_phase(viewer, PHASE_COMPLETE);
    char *end;
    uint16_t port = strtoul(strrchr(viewer_url(viewer), ':') + 1, &end, 10);
    address = (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    token = end + 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!token)
        start();
    size_t token_length = strcspn(token, "/");
    char *request = allocate(size, token_length), *end = request, answer[4096];
    for (size_t i = 0; i < size; i++)
        end = data[i] == '$' ? mempcpy(end, token, token_length) : mempcpy(end, data + i, 1);

    int link = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(link, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    if (TEMP_FAILURE_RETRY(connect(link, (struct sockaddr *)&address, sizeof address))
        != 0) /* libFuzzer has an alarm */
        abort();
    send(link, request, end - request, MSG_NOSIGNAL);
    shutdown(link, SHUT_WR);
    while (TEMP_FAILURE_RETRY(recv(link, answer, sizeof answer, 0)) > 0)
        continue;
    close(link);
    free(request);
    return 0;
}
