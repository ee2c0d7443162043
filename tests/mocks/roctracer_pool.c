// The part of roctracer.c that holds records: two buffers, and a thread that hands the full one to
// the callback. As in the real one, a writer waits for that thread, and names lie in the buffer.

typedef struct {
    roctracer_properties_t properties;
    char *memory, *begin, *next, *text;
    const char *sent_begin, *sent_end;
    pthread_mutex_t writing;
    sem_t has_work, is_idle;
    pthread_t thread;
} Pool;

static void *consume(void *argument) {
    Pool *pool = argument;
    for (;;) {
        while (sem_wait(&pool->has_work) != 0) {}
        const roctracer_properties_t *it = &pool->properties;
        it->buffer_callback_fun(pool->sent_begin, pool->sent_end, it->buffer_callback_arg);
        if (pool->sent_begin == pool->memory || pool->sent_begin == pool->memory + it->buffer_size) {
            memset((char *)pool->sent_begin, '#', it->buffer_size);
        }
        sem_post(&pool->is_idle);
    }
    return NULL;
}

static void wait_for_turn(Pool *pool) {
    if (pthread_equal(pthread_self(), pool->thread)) {
        die("the callback waits for itself");
    }
    while (sem_wait(&pool->is_idle) != 0) {}
}

static void send(Pool *pool, const char *begin, const char *end) {
    wait_for_turn(pool);
    pool->sent_begin = begin;
    pool->sent_end = end;
    sem_post(&pool->has_work);
}

static void wait_for_callback(Pool *pool) {
    wait_for_turn(pool);
    sem_post(&pool->is_idle);
}

static void swap_buffers(Pool *pool) {
    size_t size = pool->properties.buffer_size;
    send(pool, pool->begin, pool->next);
    pool->next = pool->begin = pool->memory + (pool->begin == pool->memory ? size : 0);
    pool->text = pool->begin + size;
}

static Pool *new_pool(const roctracer_properties_t *properties) {
    if (!properties || !properties->buffer_callback_fun) {
        die("a pool needs properties and a callback");
    }
    if (properties->buffer_size < 2 * sizeof(activity_record_t)) {
        die("a pool must hold two records");
    }
    Pool *pool = calloc(1, sizeof *pool);
    pool->properties = *properties;
    pool->next = pool->begin = pool->memory = malloc(2 * properties->buffer_size);
    pool->text = pool->begin + properties->buffer_size;
    pthread_mutex_init(&pool->writing, NULL);
    sem_init(&pool->has_work, 0, 0);
    sem_init(&pool->is_idle, 0, 1);
    pthread_create(&pool->thread, NULL, consume, pool);
    return pool;
}

static _Atomic uint64_t produced;

// A name that no buffer can hold stays where it is, and the writer waits until it has been read.
static void write_record(Pool *pool, activity_record_t record, const char *name) {
    size_t size = name ? strlen(name) + 1 : 0;
    bool is_oversized = size > pool->properties.buffer_size - sizeof record;
    size = is_oversized ? 0 : size;
    pthread_mutex_lock(&pool->writing);
    if ((size_t)(pool->text - pool->next) < sizeof record + size) {
        swap_buffers(pool);
    }
    if (size > 0) {
        record.kernel_name = memcpy(pool->text -= size, name, size);
    }
    pool->next = mempcpy(pool->next, &record, sizeof record);
    produced++;
    if (is_oversized) {
        swap_buffers(pool);
        wait_for_callback(pool);
    }
    pthread_mutex_unlock(&pool->writing);
}

static void flush_pool(Pool *pool) {
    pthread_mutex_lock(&pool->writing);
    bool has_records = pool->next != pool->begin;
    if (has_records) {
        swap_buffers(pool);
    }
    pthread_mutex_unlock(&pool->writing);
    if (has_records) {
        wait_for_callback(pool);
    }
}
