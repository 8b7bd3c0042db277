/* Publish raw frames with odometry to a running daemon, with nothing but libzmq.
 *
 *     cc publish_frames.c -lzmq -o publish_frames
 *     ./publish_frames ipc://STATE/bus.publish ipc://STATE/bus.subscribe 20
 *
 * docs/bus.md gives the wire format. Put your own camera in capture().
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <zmq.h>

#define CAMERA "navcam"
enum { WIDTH = 320, HEIGHT = 240, ATTEMPTS = 120, WAIT_MS = 500 };

/* Stands in for a camera: gravel that grows coarser along the drive. */
static void capture(int sequence, unsigned char pixels[HEIGHT][WIDTH]) {
    int grain = 2 + sequence / 4;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            unsigned stone = (x / grain * 7919u + y / grain * 104729u + sequence) * 2654435761u;
            pixels[y][x] = 64 + ((stone ^ stone >> 15) * 2246822519u >> 25) + rand() % 8;
        }
}

static long long number(const char *json, const char *key) {
    const char *at = strstr(json, key);
    return at ? atoll(at + strlen(key)) : -1;
}

/* Reads receipts until one covers this frame, or until the bus falls silent. */
static int is_stored(void *inlet, long long boot, int sequence) {
    char part[512];
    int size;
    while ((size = zmq_recv(inlet, part, sizeof part - 1, 0)) >= 0) {
        part[size < (int)sizeof part ? size : 0] = '\0';
        if (number(part, "\"boot\":") == boot && number(part, "\"next_sequence\":") > sequence)
            return 1;
    }
    return 0;
}

int main(int argc, char **argv) {
    static unsigned char pixels[HEIGHT][WIDTH];
    const char frame_topic[] = "v1/frame/", receipt_topic[] = "v1/receipt/" CAMERA "/";
    int wait_ms = WAIT_MS;
    long long boot;
    if (argc != 4 || getentropy(&boot, sizeof boot)) {
        fprintf(stderr, "usage: %s PUBLISH_ENDPOINT SUBSCRIBE_ENDPOINT FRAMES\n", argv[0]);
        return 2;
    }
    boot &= (1LL << 48) - 1;

    void *context = zmq_ctx_new();
    void *outlet = zmq_socket(context, ZMQ_PUB), *inlet = zmq_socket(context, ZMQ_SUB);
    zmq_setsockopt(inlet, ZMQ_RCVTIMEO, &wait_ms, sizeof wait_ms);
    zmq_setsockopt(inlet, ZMQ_SUBSCRIBE, receipt_topic, strlen(receipt_topic));
    if (zmq_connect(outlet, argv[1]) || zmq_connect(inlet, argv[2])) {
        fprintf(stderr, "cannot connect: %s\n", zmq_strerror(zmq_errno()));
        return 1;
    }

    for (int sequence = 0; sequence < atoi(argv[3]); sequence++) {
        char header[512];
        capture(sequence, pixels);
        snprintf(header, sizeof header,
                 "{\"camera\":\"" CAMERA "\",\"boot\":%lld,\"sequence\":%d,\"resend_from\":%d,"
                 "\"encoding\":\"mono8\",\"width\":%d,\"height\":%d,\"pose\":{\"distance_m\":%d}}",
                 boot, sequence, sequence, WIDTH, HEIGHT, 2 * sequence);
        int attempt = 0;
        do { /* A frame that arrives twice is stored once. */
            if (attempt++ == ATTEMPTS) {
                fprintf(stderr, "no receipt for frame %d; is the daemon running?\n", sequence);
                return 1;
            }
            zmq_send(outlet, frame_topic, strlen(frame_topic), ZMQ_SNDMORE);
            zmq_send(outlet, header, strlen(header), ZMQ_SNDMORE);
            zmq_send(outlet, pixels, sizeof pixels, 0);
        } while (!is_stored(inlet, boot, sequence));
    }
    return 0;
}
