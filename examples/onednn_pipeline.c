/*
 * A multi-process workload that knows nothing of tracing: oneDNN emits an ITT task for each primitive it runs.
 * Each worker process sends its own images through convolution, ReLU, max pooling and a matrix product.
 *
 *     onednn_pipeline [WORKERS [ROUNDS]]
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <dnnl.h>
#include <dnnl_debug.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { DEFAULT_WORKERS = 3, MAX_WORKERS = 64, DEFAULT_ROUNDS = 50, MAX_ROUNDS = 100000000 };

enum {
    BATCH = 8,
    CHANNELS = 32,
    IMAGE_SIDE = 32,
    KERNEL_SIDE = 3,
    POOL_SIDE = 2,
    POOLED_SIDE = IMAGE_SIDE / POOL_SIDE,
    FEATURES = CHANNELS * POOLED_SIDE * POOLED_SIDE,
    CLASSES = 64,
};

#define NO_DILATION ((dnnl_dims_t){ 0 })

/* A worker owns nothing that outlives it, so a failure just ends it. */
#define CHECK(call) exit_on_failure(call, #call)

static void exit_on_failure(dnnl_status_t status, const char *call)
{
    if (status == dnnl_success)
        return;
    fprintf(stderr, "onednn_pipeline: %s: %s\n", call, dnnl_status2str(status));
    exit(EXIT_FAILURE);
}

/* oneDNN 3 made memory descriptors opaque and creates primitive descriptors in one step instead of two. */
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t layout_t;

#define DESCRIBE(out, engine, kind, operation, ...) \
    CHECK(dnnl_##operation##_primitive_desc_create(out, engine, __VA_ARGS__, NULL))
#define SINCE_V3(argument) argument,

static dnnl_memory_t create_memory(dnnl_engine_t engine, int rank, const dnnl_dims_t dims, dnnl_format_tag_t order,
                                   void *values)
{
    dnnl_memory_desc_t layout;
    dnnl_memory_t memory;
    CHECK(dnnl_memory_desc_create_with_tag(&layout, rank, dims, dnnl_f32, order));
    CHECK(dnnl_memory_create(&memory, layout, engine, values));
    CHECK(dnnl_memory_desc_destroy(layout));
    return memory;
}
#else
typedef const dnnl_memory_desc_t *layout_t;

#define DESCRIBE(out, engine, kind, operation, ...) \
    do { \
        dnnl_##kind##_desc_t description; \
        CHECK(dnnl_##operation##_desc_init(&description, __VA_ARGS__)); \
        CHECK(dnnl_primitive_desc_create(out, &description, NULL, engine, NULL)); \
    } while (0)
#define SINCE_V3(argument)

static dnnl_memory_t create_memory(dnnl_engine_t engine, int rank, const dnnl_dims_t dims, dnnl_format_tag_t order,
                                   void *values)
{
    dnnl_memory_desc_t layout;
    dnnl_memory_t memory;
    CHECK(dnnl_memory_desc_init_by_tag(&layout, rank, dims, dnnl_f32, order));
    CHECK(dnnl_memory_create(&memory, &layout, engine, values));
    return memory;
}
#endif

struct layer {
    dnnl_primitive_t primitive;
    dnnl_memory_t source;
    dnnl_memory_t weights; /* NULL if the layer has none */
    dnnl_memory_t destination;
};

/* Static, so that each forked worker has a copy of its own. */
static struct {
    float images[BATCH * IMAGE_SIDE * IMAGE_SIDE * CHANNELS];
    float kernels[KERNEL_SIDE * KERNEL_SIDE * CHANNELS * CHANNELS];
    float activations[BATCH * IMAGE_SIDE * IMAGE_SIDE * CHANNELS];
    float features[BATCH * FEATURES];
    float classifier[FEATURES * CLASSES];
    float scores[BATCH * CLASSES];
} tensors;

static layout_t layout_of(dnnl_memory_t memory)
{
    layout_t layout;
    CHECK(dnnl_memory_get_memory_desc(memory, &layout));
    return layout;
}

static dnnl_memory_t create_images(dnnl_engine_t engine, int side, float *values)
{
    return create_memory(engine, 4, (dnnl_dims_t){ BATCH, CHANNELS, side, side }, dnnl_nhwc, values);
}

static dnnl_memory_t create_matrix(dnnl_engine_t engine, int rows, int columns, float *values)
{
    return create_memory(engine, 2, (dnnl_dims_t){ rows, columns }, dnnl_ab, values);
}

static struct layer with_primitive(struct layer layer, dnnl_primitive_desc_t plan)
{
    CHECK(dnnl_primitive_create(&layer.primitive, plan));
    CHECK(dnnl_primitive_desc_destroy(plan));
    return layer;
}

static struct layer create_convolution(dnnl_engine_t engine)
{
    const dnnl_dims_t kernel_dims = { CHANNELS, CHANNELS, KERNEL_SIDE, KERNEL_SIDE };
    const dnnl_dims_t strides = { 1, 1 };
    const dnnl_dims_t padding = { KERNEL_SIDE / 2, KERNEL_SIDE / 2 };
    struct layer layer = {
        .source = create_images(engine, IMAGE_SIDE, tensors.images),
        .weights = create_memory(engine, 4, kernel_dims, dnnl_hwio, tensors.kernels),
        .destination = create_images(engine, IMAGE_SIDE, tensors.activations),
    };
    dnnl_primitive_desc_t plan;
    DESCRIBE(&plan, engine, convolution, convolution_forward, dnnl_forward_inference, dnnl_convolution_direct,
             layout_of(layer.source), layout_of(layer.weights), NULL, layout_of(layer.destination), strides,
             SINCE_V3(NO_DILATION) padding, padding);
    return with_primitive(layer, plan);
}

static struct layer create_relu(dnnl_engine_t engine)
{
    struct layer layer = {
        .source = create_images(engine, IMAGE_SIDE, tensors.activations),
        .destination = create_images(engine, IMAGE_SIDE, tensors.activations),
    };
    dnnl_primitive_desc_t plan;
    DESCRIBE(&plan, engine, eltwise, eltwise_forward, dnnl_forward_inference, dnnl_eltwise_relu,
             layout_of(layer.source), SINCE_V3(layout_of(layer.destination)) 0.0f, 0.0f);
    return with_primitive(layer, plan);
}

static struct layer create_pooling(dnnl_engine_t engine)
{
    const dnnl_dims_t window = { POOL_SIDE, POOL_SIDE };
    const dnnl_dims_t padding = { 0, 0 };
    struct layer layer = {
        .source = create_images(engine, IMAGE_SIDE, tensors.activations),
        .destination = create_images(engine, POOLED_SIDE, tensors.features),
    };
    dnnl_primitive_desc_t plan;
    DESCRIBE(&plan, engine, pooling, pooling_forward, dnnl_forward_inference, dnnl_pooling_max, layout_of(layer.source),
             layout_of(layer.destination), window, window, SINCE_V3(NO_DILATION) padding, padding);
    return with_primitive(layer, plan);
}

static struct layer create_classifier(dnnl_engine_t engine)
{
    struct layer layer = {
        .source = create_matrix(engine, BATCH, FEATURES, tensors.features),
        .weights = create_matrix(engine, FEATURES, CLASSES, tensors.classifier),
        .destination = create_matrix(engine, BATCH, CLASSES, tensors.scores),
    };
    dnnl_primitive_desc_t plan;
    DESCRIBE(&plan, engine, matmul, matmul, layout_of(layer.source), layout_of(layer.weights), NULL,
             layout_of(layer.destination));
    return with_primitive(layer, plan);
}

static void run_layer(const struct layer *layer, dnnl_stream_t stream)
{
    const dnnl_exec_arg_t arguments[] = {
        { DNNL_ARG_SRC, layer->source },
        { DNNL_ARG_DST, layer->destination },
        { DNNL_ARG_WEIGHTS, layer->weights },
    };
    CHECK(dnnl_primitive_execute(layer->primitive, stream, layer->weights ? 3 : 2, arguments));
}

static void destroy_layer(const struct layer *layer)
{
    CHECK(dnnl_primitive_destroy(layer->primitive));
    CHECK(dnnl_memory_destroy(layer->source));
    CHECK(dnnl_memory_destroy(layer->weights));
    CHECK(dnnl_memory_destroy(layer->destination));
}

/* Only -1, 0 and 1: every sum is then exact in a float, so no CPU or thread count changes the checksum. */
static void fill_randomly(float *values, size_t count, uint64_t *state)
{
    for (size_t i = 0; i < count; i++) {
        *state = *state * 6364136223846793005u + 1442695040888963407u;
        values[i] = (float)((uint32_t)(*state >> 33) % 3) - 1.0f;
    }
}

static uint64_t run_worker(int worker, int rounds)
{
    char name[32];
    snprintf(name, sizeof(name), "worker-%d", worker);
    prctl(PR_SET_NAME, name);

    dnnl_engine_t engine;
    dnnl_stream_t stream;
    CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
    CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
    const struct layer layers[] = {
        create_convolution(engine),
        create_relu(engine),
        create_pooling(engine),
        create_classifier(engine),
    };

    uint64_t random_state = (uint64_t)worker, checksum = 0;
    fill_randomly(tensors.kernels, COUNT_OF(tensors.kernels), &random_state);
    fill_randomly(tensors.classifier, COUNT_OF(tensors.classifier), &random_state);
    for (int round = 0; round < rounds; round++) {
        fill_randomly(tensors.images, COUNT_OF(tensors.images), &random_state);
        for (size_t i = 0; i < COUNT_OF(layers); i++)
            run_layer(&layers[i], stream);
        CHECK(dnnl_stream_wait(stream));
        for (size_t i = 0; i < COUNT_OF(tensors.scores); i++)
            checksum = checksum * 31 + (uint64_t)(int64_t)tensors.scores[i];
    }

    for (size_t i = 0; i < COUNT_OF(layers); i++)
        destroy_layer(&layers[i]);
    CHECK(dnnl_stream_destroy(stream));
    CHECK(dnnl_engine_destroy(engine));
    return checksum;
}

/* Returns whether every worker started and succeeded. Forks before oneDNN runs: OpenMP's threads survive no fork. */
static bool run_workers(int workers, int rounds, uint64_t *shared_checksums)
{
    bool succeeded = true;
    for (int worker = 0; worker < workers && succeeded; worker++) {
        pid_t pid = fork();
        if (pid == 0) {
            shared_checksums[worker] = run_worker(worker, rounds);
            exit(EXIT_SUCCESS);
        }
        if (pid < 0) {
            perror("onednn_pipeline: fork");
            succeeded = false;
        }
    }
    for (int status; wait(&status) > 0;)
        succeeded = succeeded && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS;
    return succeeded;
}

/*
 * Every worker starts an OpenMP thread per core, and idle ones that spin would starve the other workers.
 * OpenMP reads its settings before main() runs, hence the restart. If that fails, the run is only slower.
 */
static void restart_with_passive_waiting(char **argv)
{
    if (!getenv("OMP_WAIT_POLICY") && setenv("OMP_WAIT_POLICY", "passive", 0) == 0)
        execvp(argv[0], argv);
}

static bool parse_count(const char *text, int max, int *count)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > max)
        return false;
    *count = (int)value;
    return true;
}

int main(int argc, char **argv)
{
    int workers = DEFAULT_WORKERS, rounds = DEFAULT_ROUNDS;
    if (argc > 3 || (argc > 1 && !parse_count(argv[1], MAX_WORKERS, &workers)) ||
        (argc > 2 && !parse_count(argv[2], MAX_ROUNDS, &rounds))) {
        fprintf(stderr, "usage: onednn_pipeline [WORKERS (1 to %d) [ROUNDS (1 to %d)]]\n", MAX_WORKERS, MAX_ROUNDS);
        return 2;
    }
    restart_with_passive_waiting(argv);

    uint64_t *checksums =
        mmap(NULL, MAX_WORKERS * sizeof(*checksums), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (checksums == MAP_FAILED) {
        perror("onednn_pipeline: mmap");
        return EXIT_FAILURE;
    }
    if (!run_workers(workers, rounds, checksums)) {
        fputs("onednn_pipeline: a worker failed\n", stderr);
        return EXIT_FAILURE;
    }
    for (int worker = 0; worker < workers; worker++)
        printf("worker %d: %d rounds, checksum %016" PRIx64 "\n", worker, rounds, checksums[worker]);
    return EXIT_SUCCESS;
}
