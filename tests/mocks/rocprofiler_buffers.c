// The buffers of rocprofiler.c. A reader runs on another thread, and a flush waits for it.

enum { MOST_RECORDS = 1024, MOST_LATE = 16 };

typedef struct {
    Reader *reader;
    void *data;
    uint64_t context, dropped;
    size_t capacity, watermark, count, late_count;
    uint32_t policy;
    Work records[MOST_RECORDS], late[MOST_LATE];
    int flushes_to_miss, added;
} Buffer;

static Buffer *buffers[4];
static pthread_mutex_t buffering = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_reading;

static void lock_buffers(void) {
    if (is_reading) die("a buffer was used from its own callback, which never returns");
    pthread_mutex_lock(&buffering);
}

static void unlock_buffers(void) {
    pthread_mutex_unlock(&buffering);
}

int rocprofiler_create_buffer(uint64_t context, size_t bytes, size_t watermark, uint32_t policy,
                              Reader *reader, void *data, uint64_t *id) {
    if (start_state != -1) return LOCKED;
    for (*id = 1; buffers[*id];) ++*id;
    if (*id == 1) pthread_atfork(lock_buffers, unlock_buffers, unlock_buffers);
    Buffer *it = buffers[*id] = calloc(1, sizeof *it);
    it->reader = reader, it->data = data, it->context = context, it->policy = policy;
    it->capacity = bytes / sizeof(Work), it->watermark = watermark;
    if (it->capacity > MOST_RECORDS) die("the mock has no buffer so large");
    return SUCCESS;
}

// Each record gets memory of its own size, so that a sanitizer sees a read past it.
static void *read_records(void *buffer) {
    Buffer *it = buffer;
    Header headers[MOST_RECORDS], *list[MOST_RECORDS];
    for (size_t index = 0; index < it->count; index++) {
        Work *work = &it->records[index];
        list[index] = &headers[index];
        headers[index] = (Header){1, work->kind, memcpy(malloc(work->size), work, work->size)};
    }
    is_reading = true;
    it->reader(it->context, 0, list, it->count, it->data, it->dropped);
    while (it->count) free(headers[--it->count].payload);
    return NULL;
}

static void empty(Buffer *it) {
    pthread_t thread;
    if (it->count && (pthread_create(&thread, NULL, read_records, it) || pthread_join(thread, NULL))) {
        die("no thread");
    }
}

static void append(Buffer *it, const Work *work) {
    if (it->count == it->capacity && it->policy == DISCARD) {
        it->dropped++;
        return;
    }
    if (it->count == it->capacity) empty(it);
    it->records[it->count++] = *work;
    if (it->count * sizeof *work >= it->watermark) empty(it);
}

static void append_late(Buffer *it) {
    for (size_t index = 0; index < it->late_count; index++) append(it, &it->late[index]);
    it->late_count = 0;
}

static void add_record(Buffer *it, const Work *work) {
    lock_buffers();
    bool is_prompt = it->added++ < number_in("MOCK_PROMPT_RECORDS", 0);
    it->flushes_to_miss = is_prompt ? 0 : number_in("MOCK_MISSED_FLUSHES", 0);
    if (it->late_count == MOST_LATE) append_late(it);
    if (it->flushes_to_miss) {
        it->late[it->late_count++] = *work;
    } else {
        append(it, work);
    }
    unlock_buffers();
}

static void *take_linkers_lock(void *unused) {
    return dlsym(RTLD_DEFAULT, "exit");
}

// The real thread needs the dynamic linker's lock as it starts, and even an empty flush waits for it.
static void wait_for_start_of_thread(void) {
    pthread_t thread;
    struct timespec deadline = {time(NULL) + 20};
    if (pthread_create(&thread, NULL, take_linkers_lock, NULL) || pthread_timedjoin_np(thread, NULL, &deadline)) {
        die("a flush under the dynamic linker's lock, which never returns");
    }
}

int rocprofiler_flush_buffer(uint64_t id) {
    if (getenv("MOCK_THREAD_IS_NEW")) wait_for_start_of_thread();
    if (end_state > 0) die("a flush came after the end");
    Buffer *it = buffers[id];
    lock_buffers();
    if (end_state || it->flushes_to_miss-- <= 0) append_late(it);
    empty(it);
    unlock_buffers();
    return SUCCESS;
}

// For tests: gives any list of headers to the first buffer's reader.
void mock_send(Header **headers, size_t count) {
    buffers[1]->reader(buffers[1]->context, 0, headers, count, buffers[1]->data, 0);
}
